site_name: bnkit
site_description: Bayesian-network diagnosis in Python
use_directory_urls: false  # so that the site also opens from a disk
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/hooks.py]

theme:
  name: material
  font: false  # web fonts would come from another host
  features: [content.code.copy, navigation.footer, navigation.sections]
extra:
  generator: false

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - attr_list
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/docstring_examples.py]
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            show_bases: false
            show_labels: false
            show_root_toc_entry: false
            show_source: false

nav:
  - Start here: index.md
  - Tutorial: tutorial.md
  - Build a model:
      - guides/drafting.md
      - guides/networks.md
      - guides/scores.md
      - guides/fitting.md
      - guides/checking.md
  - Use it:
      - guides/diagnosis.md
      - guides/form.md
      - guides/views.md
      - guides/validation.md
  - Without a diagnosis:
      - guides/latent-classes.md
      - guides/no-gold-standard.md
  - Over time:
      - guides/temporal.md
      - guides/temporal-rates.md
      - guides/temporal-states.md
      - guides/temporal-networks.md
  - Other methods:
      - guides/reconstructability.md
      - guides/optimal-cutpoints.md
      - guides/symbolic-regression.md
      - guides/logic.md
  - Reference:
      - reference/commands.md
      - Python API:
          - Every name: reference/api.md
          - reference/api/bnkit.md
          - reference/api/bnkit.plots.md
          - reference/api/bnkit.temporal.md
          - reference/api/bnkit.screening.ra.md
          - reference/api/bnkit.screening.oda.md
          - reference/api/bnkit.screening.symbolic.md
          - reference/api/bnkit.logic.md
      - reference/network-file.md
      - reference/diagnosis.md
      - reference/tables.md
      - reference/formats.md
      - reference/temporal-files.md
      - reference/rule-files.md
      - reference/reconstructability.md
      - reference/limits.md
  - About:
      - performance.md
      - architecture.md
