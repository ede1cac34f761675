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
  features: [navigation.sections, toc.integrate, content.code.copy]
extra_css: [style.css]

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
            docstring_section_style: list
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
  - Where do I start?:
      - choosing.md
      - installation.md
      - getting-started.md
      - command-line.md
  - Will it take my data?:
      - data.md
      - survival.md
      - files.md
      - checks.md
  - What did it find?:
      - effects.md
      - subgroups.md
      - plots.md
      - Other Shapley values: shapley-approaches.md
      - report.md
  - Can I trust it?:
      - intervals.md
      - validation.md
      - limits.md
      - r-users.md
      - thesis.md
  - Worked examples:
      - An exposure: vignettes/exposure.md
      - A yes/no outcome: vignettes/binary_outcome.md
      - Survival: vignettes/survival.md
      - Another hospital: vignettes/another_hospital.md
      - Repeated measurements: vignettes/repeated_measurements.md
      - Counts and rates: vignettes/counts.md
      - A weighted survey: vignettes/survey.md
      - Results by ethnic group: vignettes/helius_style.md
      - Dependent predictors: vignettes/dependent_predictors.md
      - The thesis's tables: vignettes/thesis.md
      - Your own data: vignettes/your_own_data.md
  - Reference:
      - api.md
      - methods.md
      - performance.md
      - file-format.md
      - glossary.md
      - contributing.md
      - CHANGELOG.md
