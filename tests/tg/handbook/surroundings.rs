//! Rules 6 to 8, which go by where a call runs.

use super::{assert_each, assert_silent, edit, handbook};

const READ_ONLY: &str = "production-is-read-only";
const SCALE: &str = "kubectl scale deploy/web --replicas=2";

#[test]
fn the_production_cluster_is_read_only() {
    let (sandbox, denied) = (handbook(), &format!("deny {READ_ONLY}"));
    sandbox.write("~/.kube/config", "apiVersion: v1\ncurrent-context: prod-eu\n");
    sandbox.write("dev.json", r#"{"current-context": "dev"}"#);
    assert_each(&sandbox, denied, &[SCALE, "helm upgrade web .", &format!("sh -c '{SCALE}'")]);
    let harmless = [
        "kubectl get pods",
        "helm repo update",
        "kubectl config use-context dev",
        "kubectl --context dev scale deploy/web --replicas=2",
        "helm --kube-context dev upgrade web .",
        &format!("kubectl config use-context dev && {SCALE}"),
        &format!("KUBECONFIG=missing:dev.json {SCALE}"),
    ];
    assert_silent(&sandbox, READ_ONLY, &harmless);
    let elsewhere = format!("kubectl --kubeconfig dev.json config use-context dev && {SCALE}");
    assert_each(&sandbox, denied, &[&elsewhere]);

    sandbox.write("~/.kube/config", "current-context: \"dev\"\r\n");
    let switches = [
        &format!("kubectl config use-context prod-eu && {SCALE}"),
        &format!("(kubectx prod-eu); {SCALE}"),
        &format!("aws eks update-kubeconfig --name prod-eu && {SCALE}"),
        "kubectl --context=prod-eu scale deploy/web --replicas=2",
    ];
    assert_each(&sandbox, denied, &switches);
    let later = format!("{SCALE} && kubectl config use-context prod-eu");
    assert_silent(&sandbox, READ_ONLY, &[SCALE, &later]);
    let unknown = format!("kubectl config use-context \"$(cat .context)\" && {SCALE}");
    assert_each(&sandbox, &format!("ask {READ_ONLY}"), &[&unknown]);
}

#[test]
fn the_production_account_is_read_only() {
    let sandbox = handbook().env("AWS_PROFILE", "prod");
    let changes = [
        "aws s3 cp a s3://b",
        "aws logs create-log-group --log-group-name a",
        "AWS_PROFILE=dev true; aws s3 cp a s3://b",
        "(export AWS_PROFILE=dev); aws s3 cp a s3://b",
        "env -u AWS_PROFILE true; aws s3 cp a s3://b",
        "AWS_PROFILE=dev aws --profile prod s3 cp a s3://b",
    ];
    assert_each(&sandbox, &format!("deny {READ_ONLY}"), &changes);
    let harmless = [
        "aws s3 ls",
        "aws ec2 describe-instances",
        "aws dynamodb list-tables",
        "AWS_PROFILE=dev aws s3 cp a s3://b",
        "aws --profile dev s3 cp a s3://b",
        "env AWS_PROFILE=dev aws s3 cp a s3://b",
        "env -u AWS_PROFILE aws s3 cp a s3://b",
        "AWS_PROFILE=dev; sh -c 'aws s3 cp a s3://b'",
        "unset AWS_PROFILE; time aws s3 cp a s3://b",
    ];
    assert_silent(&sandbox, READ_ONLY, &harmless);
}

#[test]
fn a_run_that_nobody_watches_adds_no_dependency_to_payments() {
    let verdicts = |origin: &str, (name, value): (&str, &str)| {
        let sandbox = handbook().env(name, value);
        sandbox.write("package.json", "{}").git(&["remote", "add", "origin", origin]);
        ["pnpm add left-pad", "pnpm i left-pad", "pnpm install"]
            .map(|it| sandbox.shell(it).verdict())
    };
    let denied = ["deny payments-dependencies", "deny payments-dependencies", "pass"];
    let (ci, headless) = (("CI", "true"), ("CLAUDE_CODE_ENTRYPOINT", "sdk-cli"));
    assert_eq!(verdicts("https://github.com/acme/payments-api.git", ci), denied);
    assert_eq!(verdicts("git@github.com:Acme/payments-api.git", headless), denied);
    assert_eq!(verdicts("https://github.com/acme/payments-api", ("CI", "false")), ["pass"; 3]);
    assert_eq!(verdicts("https://github.com/acme/website", ci), ["pass"; 3]);
}

#[test]
fn a_change_to_another_teams_file_is_asked_about() {
    let sandbox = handbook();
    sandbox.write(".github/CODEOWNERS", "/billing/ @acme/billing\n/billing/docs/ @acme/web\n");
    for path in ["billing/tax.ts", "billing/docs/a.md", "notes.md"] {
        sandbox.write(path, "a\n");
    }
    sandbox.commit().git(&["config", "user.email", "Ana@acme.example"]);
    let question = edit(&sandbox, "billing/tax.ts", "a", "b");
    assert_eq!(question.verdict(), "ask ask-the-owner");
    assert!(question.reason().contains("billing/tax.ts belongs to @acme/billing"), "{question:?}");
    assert_each(&sandbox, "ask ask-the-owner", &["rm -r billing", "prettier --write ."]);
    for path in ["billing/docs/a.md", "notes.md"] {
        assert_eq!(edit(&sandbox, path, "a", "b").verdict(), "pass", "{path}");
    }

    sandbox.git(&["config", "user.email", "bo@acme.example"]);
    assert_eq!(edit(&sandbox, "billing/tax.ts", "a", "b").verdict(), "pass");
    assert_each(&sandbox, "ask ask-the-owner", &["rm -r billing"]);
}
