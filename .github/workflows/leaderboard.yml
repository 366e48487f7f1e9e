name: Leaderboard

on:
  # Unlike pull_request, this runs the default branch's copy of this file, and of the verifier.
  # Nothing of the pull request may ever be executed here: its results are only read.
  pull_request_target:
    paths: ["leaderboard/results/**", "leaderboard/verified.json"]
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  check:
    if: github.event_name == 'pull_request_target'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    outputs:
      rerun: ${{ steps.verify.outputs.rerun }}
    steps:
      - uses: actions/checkout@v7
        with:
          path: trusted
          persist-credentials: false
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          path: submitted
          fetch-depth: 0
          sparse-checkout: leaderboard/results
          persist-credentials: false
          allow-unsafe-pr-checkout: true
      - uses: actions/setup-python@v7
        with:
          python-version-file: trusted/.python-version
      - run: pip install --constraint trusted/constraints.txt ./trusted
      - id: verify
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          FROM_A_FORK: ${{ github.event.pull_request.head.repo.full_name != github.repository }}
        run: bash trusted/.github/check-submission.sh

  # It fails wherever the scores could not be rerun, so that "not checked" never looks verified.
  rerun:
    needs: check
    runs-on: ubuntu-latest
    steps:
      - env:
          RERUN: ${{ needs.check.outputs.rerun }}
        run: |
          if [ "$RERUN" != true ]; then
            echo "::error::Nothing failed, but a maintainer has to rerun the scores with the data."
            exit 1
          fi

  site:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: pip install --constraint constraints.txt '.[docs]'
      - run: mkdocs build --strict
      - run: |
          biobench verify leaderboard/results --record leaderboard/verified.json
          biobench report leaderboard/results --html site
      - uses: actions/upload-pages-artifact@v5
        with:
          path: site

  publish:
    needs: site
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
