site_name: tenprim
site_dir: build/manual
strict: true
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
hooks: [tools/manual.py]
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
nav:
  - Quick start: index.md
  - install.md
  - functions.md
  - fusion.md
  - graph.md
  - traits.md
  - dask.md
  - accuracy.md
  - threads-and-memory.md
  - performance.md
  - architecture.md
  - development.md
  - reference.md
