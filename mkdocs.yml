site_name: regcompare
site_description: Compare regression models, frequentist and Bayesian, from one formula
use_directory_urls: false  # so that site/index.html works without a server
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: readthedocs
  highlightjs: false  # Pygments does it at build time, with no script to fetch

nav:
  - Getting started: index.md
  - Models:
      - Data and formulas: data.md
      - Fits: fits.md
      - Priors and sampling: priors.md
      - Posteriors: posteriors.md
      - Predictions: predictions.md
      - Large data: large-data.md
  - Comparisons:
      - Comparing models: comparing.md
      - Why a coefficient moved: change.md
      - Causal diagrams: dags.md
  - Figures and tables:
      - Forest plots: forest.md
      - Gallery: gallery.md
      - Tables and reports: tables.md
  - Reference:
      - Phrase book: phrase-book.md
      - Data sets: datasets.md
      - API: api.md
  - Methods:
      - Fits: methods/frequentist.md
      - Priors and the sampler: methods/bayesian.md
      - Posterior checks: methods/checking.md
      - Derived quantities: methods/derived.md
      - Changes: methods/change.md
  - The project:
      - Validation: validation.md
      - Performance: performance.md
      - Every call: timings.md
      - Architecture: architecture.md

# With --strict, a page left out of the nav or a broken link fails the build.
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - toc:
      permalink: true
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            # Methods are functions bound in their classes, which reading the source does not show.
            force_inspection: true
            docstring_style: numpy
            # One entry often covers several parameters, or all of **look.
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            docstring_section_style: list
            extensions: [docs/choices.py]
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            show_bases: false
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false
