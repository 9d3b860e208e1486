# A file is only right together with its layers, so both hooks lint the whole project.
- id: tg-policy-lint
  name: token-guard policy lint
  description: Lint token-guard policies and run their examples, with a tg that is downloaded once
  entry: packaging/tg policy lint
  language: script
  files: (^|/)(\.token-guard/|policy\.(toml|ya?ml)$)
  pass_filenames: false
- id: tg-policy-lint-installed
  name: token-guard policy lint
  description: Lint token-guard policies and run their examples, with the tg on the PATH
  entry: tg policy lint
  language: system
  files: (^|/)(\.token-guard/|policy\.(toml|ya?ml)$)
  pass_filenames: false
