# From the repository's root: conda env create -f environment.yml
name: privex
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - pip>=24
  - pip:
      # The libraries' version ranges are in pyproject.toml.
      - --editable .[panel]
