"""Reading a file of stars as archives give it."""
