# conda env create -f environment.yml
# pip installs the packages, from the same lists that `make` uses, so that the two cannot drift apart.
name: kinks-and-wakes
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - make
  - pip
  - pip:
      - --editable .[book,dev]
