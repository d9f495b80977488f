name: Support matrix

on:
  pull_request:
  workflow_dispatch:
  schedule:
    - cron: "17 18 * * 0"

permissions:
  contents: read

concurrency:
  group: matrix-${{ github.event_name }}-${{ github.ref }}

jobs:
  check:
    if: github.event_name == 'pull_request'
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

  # This job never runs for a PR, because that would run anybody's code on your machine.
  probe:
    if: github.event_name != 'pull_request'
    runs-on: [self-hosted, accelerator]
    timeout-minutes: 720
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: python -m pip install -r requirements.txt
      - env:
          DEVICE: ${{ vars.MATRIX_DEVICE || 'npu' }}
        run: python -m matrix.probe --device "$DEVICE"
      - uses: actions/upload-artifact@v4
        with:
          name: measured
          path: |
            data/runs
            data/inventory

  propose:
    needs: probe
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v4
        with:
          name: measured
          path: data
      - run: python -m pip install -r requirements.txt
      - run: python -m matrix render
      - name: Open or update the PR
        env:
          GH_TOKEN: ${{ github.token }}
          BRANCH: matrix/update
        run: |
          git add data site_src
          if git diff --cached --quiet; then exit 0; fi
          python -m matrix diff HEAD data > "$RUNNER_TEMP/changes.md"
          git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit -m 'Update the support matrix'
          git push --force origin "HEAD:refs/heads/$BRANCH"
          if [ -n "$(gh pr list --head "$BRANCH" --json number --jq '.[].number')" ]; then
            gh pr edit "$BRANCH" --body-file "$RUNNER_TEMP/changes.md"
          else
            gh pr create --head "$BRANCH" --title 'Update the support matrix' --body-file "$RUNNER_TEMP/changes.md"
          fi
