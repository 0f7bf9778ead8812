site_name: tenprim
site_dir: build/manual
strict: true
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
hooks: [tools/manual.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [tools/manual.py:LiveFunctions]
            # Importing every compiled module would load kernels that this processor may lack.
            allow_inspection: false
            docstring_style: numpy
            docstring_options: {warn_missing_types: false}
            docstring_section_style: list
            filters: ["!^_", "^__call__$"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_if_no_docstring: true
            show_root_heading: true
            show_source: false
markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true}
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
nav:
  - Quick start: index.md
  - install.md
  - functions.md
  - linalg.md
  - fusion.md
  - graph.md
  - traits.md
  - dask.md
  - accuracy.md
  - threads-and-memory.md
  - performance.md
  - architecture.md
  - development.md
