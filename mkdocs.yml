site_name: loofit
exclude_docs: "*.py"
theme:
  name: readthedocs
  highlightjs: false
nav:
  - index.md
  - frames.md
  - elastic-net.md
  - other-losses.md
  - kernel.md
  - large-data.md
  - migrating.md
  - reference.md
  - cpp.md
  - limits.md
  - methods.md
  - performance.md
  - accuracy.md
  - architecture.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_options:
              warn_unknown_params: false
              warn_missing_types: false
            inherited_members: true
            show_bases: false
            show_root_heading: true
            show_source: false
