name: token-guard policy lint
description: Lint token-guard policies, run their examples, and annotate the pull request
branding:
  icon: shield
  color: blue
inputs:
  paths:
    description: Policy files or folders, one on each line. By default, every policy in the repository.
    default: ""
  strict:
    description: Treat warnings as errors (`true` or `false`).
    default: "false"
  sarif-file:
    description: Also write a SARIF 2.1.0 log to this path, for code scanning.
    default: ""
  update:
    description: First fetch the git sources that `policy.lock` pins (`true` or `false`).
    default: "false"
  working-directory:
    description: The directory to lint from.
    default: "."
runs:
  using: composite
  steps:
    - name: Fetch tg, unless it is on the PATH
      shell: bash
      env:
        TG_RELEASE_SOURCE: ${{ github.server_url }}/${{ github.action_repository || github.repository }}
      run: |
        if ! command -v tg >/dev/null; then
          "$GITHUB_ACTION_PATH/packaging/tg" --version
          echo "$GITHUB_ACTION_PATH/target/fetched/bin" >>"$GITHUB_PATH"
        fi
    - name: Lint
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Inputs reach the script as variables, so that they stay text.
      env:
        LINT_PATHS: ${{ inputs.paths }}
        LINT_STRICT: ${{ inputs.strict }}
        LINT_SARIF: ${{ inputs.sarif-file }}
        LINT_UPDATE: ${{ inputs.update }}
      run: |
        for switch in "$LINT_STRICT" "$LINT_UPDATE"; do
          if [[ $switch != true && $switch != false ]]; then
            echo "::error::The inputs strict and update take true or false."
            exit 2
          fi
        done
        arguments=()
        if [[ $LINT_STRICT == true ]]; then arguments+=(--strict); fi
        arguments+=(--)
        while read -r path; do
          if [[ -n $path ]]; then arguments+=("$path"); fi
        done <<<"$LINT_PATHS"
        if [[ $LINT_UPDATE == true ]]; then tg policy update --locked; fi
        if [[ -n $LINT_SARIF ]]; then
          tg policy lint --format sarif "${arguments[@]}" >"$LINT_SARIF" || (($? == 1))
        fi
        tg policy lint --format github "${arguments[@]}"
