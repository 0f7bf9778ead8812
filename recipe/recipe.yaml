package:
  name: tenprim
  version: "0.1.0"

source:
  path: ..

build:
  number: 0
  skip: not linux
  script: build.sh

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ stdlib("c") }}
    - ninja
    - pkg-config
  host:
    - python
    - pip
    - meson-python >=0.22
    - meson >=1.13
    - cython >=3.3
    - numpy >=2.5
    - scipy >=1.18
    - libgomp
  run:
    - python
    - numpy >=2.5
    - opt_einsum >=3.4
    - scipy >=1.18
    - threadpoolctl >=3.8

tests:
  - python:
      imports:
        - tenprim
        - tenprim.graph
        - tenprim.linalg
      pip_check: true
  - script: python check.py
    files:
      recipe:
        - check.py

about:
  summary: Fast CPU tensor operations on NumPy arrays
