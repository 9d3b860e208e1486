# Checks each pull request, and shows reviewers what it does to the merged policy.
name: Policy
on: pull_request

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the diff reads the base branch
      # Set the variable TG_REPOSITORY to the address of your copy of token-guard.
      - run: cargo install --locked --git "$TG_REPOSITORY" token-guard
        env:
          TG_REPOSITORY: ${{ vars.TG_REPOSITORY }}
      - run: tg policy lint --strict --format github policy.toml
      - run: tg policy test policy.toml
      - run: tg policy diff "origin/$GITHUB_BASE_REF" --format markdown >> "$GITHUB_STEP_SUMMARY"
