# yaml-language-server: $schema=./policy.schema.json
# This policy adds to the built-in packs, which `tg policy show` lists.
# Check it with `tg policy lint`, and try a call with `tg policy explain --shell CMD`.
version: 1

# block | warn (a deny asks) | observe (changes nothing) | off
# mode: warn

rules:
  # A rule of your own. `tg policy test` runs its examples.
  prod-is-applied-by-ci:
    on: run
    when: { program: terraform, subcommand: apply, cwd: "infra/prod/**" }
    decision: deny
    reason: Production is applied by CI only.
    instead: Run `terraform plan` and open a pull request.
    examples:
      match: ["cd infra/prod && terraform apply"]
      pass: ["cd infra/prod && terraform plan"]

  # Tune a built-in rule. Loosening a safety rule waits for `tg policy trust`.
  # blind-read:
  #   decision: ask

# Lift a rule in one case.
# exceptions:
#   - rule: noise-path
#     when: { path: "node_modules/@acme/types/**" }
#     reason: Our own type definitions.
