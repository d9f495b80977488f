# `python -m matrix render` writes the navigation, and the assets named here.
INHERIT: site_src/navigation.yml

site_name: API支持矩阵 · API support matrix
docs_dir: site_src
exclude_docs: navigation.yml

theme:
  name: material
  font: false # With no font and no repo_url, nothing loads from outside.
  features:
    - navigation.tabs
    - navigation.prune
    - navigation.top
    - content.code.copy
    - toc.integrate
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: {icon: material/weather-night, name: 深色 Dark}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: {icon: material/weather-sunny, name: 浅色 Light}

extra_css:
  - assets/matrix/pages.css
  - assets/matrix/explorer.css

extra_javascript:
  - path: assets/matrix/site.js
    type: module

markdown_extensions:
  - attr_list
  - md_in_html
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search:
      # Splits at dots and Chinese punctuation but not at underscores, so `masked_select` is one word.
      separator: '[\s\u200b\u3000\-,:!=\[\]()"/、。，；]+|\.(?!\d)'
