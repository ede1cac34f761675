site_name: pyrulefit
strict: true
use_directory_urls: false
exclude_docs: "*.py\n__pycache__/"
hooks: [docs/generated_pages.py]
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn

theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]

markdown_extensions:
  - admonition
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Using it:
      - installation.md
      - getting-started.md
      - choosing.md
      - intervals.md
      - data.md
      - checks.md
      - files.md
      - effects.md
      - plots.md
      - shapley-approaches.md
      - validation.md
      - report.md
      - command-line.md
  - Beside R:
      - r-users.md
      - thesis.md
  - Vignettes:
      - vignettes/your_own_data.md
      - vignettes/exposure.md
      - vignettes/survival.md
      - vignettes/counts.md
      - vignettes/survey.md
      - vignettes/helius_style.md
      - vignettes/binary_outcome.md
      - vignettes/dependent_predictors.md
      - vignettes/thesis.md
  - Reference:
      - api.md
      - methods.md
      - performance.md
      - limits.md
      - file-format.md
      - glossary.md
      - contributing.md
