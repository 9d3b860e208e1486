//! Generated rules, each with generated routes to its file and the same routes to a neighbour.

use fastrand::Rng;

use super::{DENIED, rule};
use crate::sandbox::Sandbox;

/// `FILE` is a file, `NAME` its name, `DIR` its folder, and `TOP` a folder somewhere above it.
const CHANGES: &[&str] = &[
    "rm FILE",
    "rm -rf TOP",
    "rm -r TOP/*",
    "mv TOP moved",
    "mv other.py DIR/",
    "cp other.py FILE",
    "cp -r copies/TOP/. TOP",
    "cp -rT copies/TOP TOP",
    "rsync -a copies/TOP/ TOP",
    "git rm FILE",
    "git rm -rf TOP",
    "git mv FILE moved.py",
    "git mv TOP moved",
    "git mv other.py DIR/NAME.py",
    "git checkout HEAD~1 -- FILE",
    "git checkout HEAD~1 -- TOP",
    "git restore --source=HEAD~1 TOP",
    "find TOP -name '*.py' -delete",
    "find TOP -name NAME -exec sed -i s/a/b/ {} +",
    "find TOP -type f | xargs sed -i s/a/b/",
    "for f in DIR/*; do rm $f; done",
    "black TOP",
    "ruff check --fix TOP",
    "uv run ruff format FILE",
    "prettier --write FILE",
    "patch FILE missing.diff",
    "printf -- '--- x/FILE\\n+++ x/FILE\\n' | patch -p1",
    "printf -- '--- a/FILE\\n+++ b/FILE\\n' | git apply -R",
    "printf 'diff --git a/FILE b/moved.py\\nrename from FILE\\n' | git apply",
    "ln -s TOP link && rm -r link/",
    "ln FILE twin && echo a >> twin",
    "gzip FILE",
    "python3 -c 'import shutil; shutil.rmtree(\"TOP\")'",
    "docker run -v .:/app -w /app alpine rm -r TOP",
];
const READS: &[&str] = &[
    "cat FILE",
    "tar czf /tmp/out.tgz TOP",
    "zip -r /tmp/out.zip TOP",
    "cp -r TOP /tmp/out",
    "rsync -a TOP /tmp/out",
    "grep -r version TOP",
    "find TOP -name '*.py' -exec cat {} +",
];
/// These name the file, and neither change nor show it.
const HARMLESS: &[&str] = &[
    "black --check TOP",
    "ruff format --diff FILE",
    "prettier --check FILE",
    "gofmt -w TOP",
    "git rm -n FILE",
    "git mv --dry-run TOP moved",
    "git log -- FILE",
    "patch --dry-run FILE missing.diff",
    "find TOP -name '*.orig' -delete",
    "grep -r absent TOP",
    "ls TOP",
];
const WRAPPERS: &[&str] = &["X", "true && X", "(X)", "if true; then X; fi", "cd copies/.. && X"];

fn pick<'p>(choices: &[&'p str], random: &mut Rng) -> &'p str {
    random.choice(choices).copied().unwrap_or_default()
}

#[test]
fn a_rule_on_a_path_holds_by_every_route_and_spares_the_neighbours() {
    for seed in 0..3 {
        let random = &mut Rng::with_seed(seed);
        let mut folders = |top| {
            let below =
                (0..random.usize(1..4)).map(|_| pick(&["api", "v1", "core", "a.b"], random));
            Vec::from_iter([top].into_iter().chain(below))
        };
        let (kept, free) = (folders("kept"), folders("kept-not"));
        let folder = kept.join("/");
        let patterns = [format!("{folder}/**"), format!("**/{folder}/*.py"), format!("/{folder}/")];
        let pattern = patterns.get(seed as usize % patterns.len()).cloned().unwrap_or_default();

        let sandbox = Sandbox::new();
        sandbox.policy(&rule("['read', 'write', 'delete']", &pattern)).write("other.py", "");
        for version in ["version = 1\n", "version = 2\n"] {
            for folder in [&folder, &free.join("/")] {
                sandbox.write(&format!("{folder}/model.py"), version);
                sandbox.write(&format!("copies/{folder}/model.py"), version);
            }
            sandbox.commit();
        }
        let mut wrong = Vec::new();
        let mut check = |route: &str, folders: &[&str], right: &str| {
            let top = folders.get(..random.usize(1..folders.len())).unwrap_or_default().join("/");
            let route = route.replace("FILE", "DIR/NAME").replace("DIR", &folders.join("/"));
            let route = route.replace("NAME", "model.py").replace("TOP", &top);
            let command = pick(WRAPPERS, random).replace('X', &route);
            let verdict = sandbox.shell(&command).verdict();
            wrong.extend((verdict != right).then(|| format!("{command}: {verdict}")));
        };
        for route in CHANGES.iter().chain(READS) {
            check(route, &kept, DENIED);
            check(route, &free, "pass");
        }
        HARMLESS.iter().for_each(|route| check(route, &kept, "pass"));
        assert!(wrong.is_empty(), "seed {seed}, {pattern}:\n{}", wrong.join("\n"));
    }
}
