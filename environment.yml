# conda env create --file environment.yml && conda activate generalisation-book
# Conda supplies Python, and the versions of everything else come from the same pins that make uses.
name: generalisation-book
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - pip:
      - -r requirements-dev.txt
      - -e .
