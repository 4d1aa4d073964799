site_name: robustslope
site_description: Certified reference solutions of robust sparse regression problems
theme:
  name: readthedocs
  highlightjs: false
extra_css: [tables.css]
nav:
  - Home: index.md
  - Your own model:
      - Any cvxpy program: models.md
      - Gallery: gallery.md
      - Cone programs: cone-programs.md
  - Problems:
      - Estimators: estimators.md
      - Selectors: selectors.md
      - Choosing weights: weights.md
      - Solving and paths: solving.md
      - Certificates: certificates.md
  - Raw data:
      - Fitting with nothing to tune: fit.md
      - Uncertain matrices: matrix-uncertainty.md
      - scikit-learn: scikit-learn.md
      - Plots: plots.md
  - Solver authors:
      - Validating a solver: validating.md
      - Conventions: conventions.md
      - File format: file-format.md
      - Command line: command-line.md
  - Research:
      - Data models: simulation.md
      - Theory: theory.md
      - Studies: studies.md
      - Departures from the sources: departures.md
  - Project:
      - Benchmarks: benchmarks.md
      - Architecture: architecture.md
      - API reference: api.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_source: false
            heading_level: 3
            separate_signature: true
            members_order: source
            docstring_options: {warn_missing_types: false}
markdown_extensions:
  - tables
  - pymdownx.superfences
  - pymdownx.arithmatex: {generic: true}
extra_javascript:
  - https://cdn.jsdelivr.net/npm/mathjax@3/es5/tex-mml-chtml.js
