site_name: exactml

# No web fonts and no repository badge: the pages fetch nothing from the network.
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

nav:
  - Overview: README.md
  - tutorial.md
  - Using it:
      - solving.md
      - partitions.md
      - fitting.md
      - proofs.md
      - cli.md
      - files.md
      - statistics.md
      - estimators.md
      - sweeps.md
      - checks.md
      - service.md
      - api.md
  - Background:
      - engines.md
      - performance.md
      - papers.md
      - contributing.md

markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            separate_signature: true
            show_signature_annotations: true
            show_labels: false
            show_source: false
