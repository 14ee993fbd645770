# In the clone: conda env create -f environment.yaml
name: easyfirst
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - pip
  - pip:
      - --editable .[dev]
