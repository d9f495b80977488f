# The navigation is written by `python -m matrix render`.
INHERIT: site_src/navigation.yml

site_name: API支持矩阵 · API support matrix
docs_dir: site_src
exclude_docs: navigation.yml

theme:
  name: material
  font: false # with no repo_url either, nothing loads from outside
  features:
    - navigation.tabs
    - navigation.sections
    - navigation.top
    - content.code.copy
    - toc.integrate
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: {icon: material/weather-night, name: Dark}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: {icon: material/weather-sunny, name: Light}

extra_css:
  - assets/matrix.css

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search:
      # Splits at dots and Chinese punctuation but not at underscores, so `masked_select` is one word.
      separator: '[\s\u200b\u3000\-,:!=\[\]()"/、。，；]+|\.(?!\d)'
