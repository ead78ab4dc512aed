"""Neural posterior estimation: networks, training, posteriors and diagnostics. It knows no astronomy."""
