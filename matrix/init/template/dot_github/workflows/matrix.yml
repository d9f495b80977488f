# Measuring is done by measure.sh, so that this repository needs no runner of your own. A fork's PR can rewrite
# this file, so no condition here could keep that PR's code off such a runner.
name: Support matrix

on:
  pull_request:

permissions:
  contents: read

concurrency:
  group: matrix-${{ github.ref }}

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install -r requirements.txt
      - run: python -m matrix render --check
      - run: mkdocs build --strict
      - name: Show what changed
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: python -m matrix diff "$BASE" data >> "$GITHUB_STEP_SUMMARY"
