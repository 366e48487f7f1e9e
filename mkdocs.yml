# `make manual` builds this. The site opens from disk, and asks no other host for anything.
site_name: biobench
site_dir: site/manual
exclude_docs: theme/**/*.py*

nav:
  - Start: [index.md, tutorial.md]
  - Guides:
      - networks.md
      - benchmarks.md
      - training-loop.md
      - studies.md
      - plugins.md
      - own-data.md
      - other-tools.md
      - leaderboard.md
      - large.md
      - cluster.md
  - Reference: [usage.md, protocols.md, metrics.md, glossary.md, api.md]
  - Methods: [makeup.md, pore-matching.md, own-systems.md, claims.md, measurements.md]
  - architecture.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [navigation.sections, navigation.footer, toc.follow]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: { icon: material/weather-night, name: Switch to dark }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: { icon: material/weather-sunny, name: Switch to light }

extra_css: [theme/manual.css]
extra:
  # Unless one has "iframe-worker" in its name, the offline plugin loads that from a CDN.
  polyfills: [theme/no-iframe-worker.js]

hooks: [docs/theme/hooks.py]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - offline
  - mkdocstrings:
      handlers:
        python:
          paths: [harness, leaderboard]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            show_labels: false
            separate_signature: true
            line_length: 80
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]
            docstring_section_style: list
            docstring_options: { returns_multiple_items: false, returns_named_value: false }
