//! Seeded properties of locks and trust, through the library: whatever other layers say, a locked
//! deny stays a deny, and an untrusted file neither weakens a safety verdict nor approves.

use std::collections::BTreeMap;
use std::fs;
use std::sync::LazyLock;

use fastrand::Rng;
use tg_base::Machine;
use tg_judge::{Call, Judge, Request};
use tg_policy::compile::compile_builtin;
use tg_policy::layers::lock::{self, Lock, Pin, Source};
use tg_policy::layers::trust::Records;
use tg_policy::{Builtin, Class, Decision, Library, Stack};

const CASES: u64 = 200;

/// Rules that depend on a list, a limit, a program's description and a secret's signature.
const GUARD: &str = r#"
[limits]
read_bytes_without_range = 10
[lists]
noise_dirs = ["prod"]
[packs.guard]
class = "safety"
#PACK
[programs.show]
reads = "operands"
[secrets.badge]
regex = "BADGE[0-9]{4}"
[rules.by-list]
pack = "guard"
aliases = ["byList"]
on = "run"
when = { program = "deploy", args = "$noise_dirs" }
decision = "deny"
#RULE
[rules.by-limit]
pack = "guard"
on = "read"
when.file.bytes.over = "$read_bytes_without_range"
decision = "deny"
#RULE
[rules.by-secret]
pack = "guard"
on = "run"
when.secret.kind = "badge"
decision = "deny"
#RULE
[rules.asks]
on = "run"
when.program = "risky"
decision = "ask"
[rules.approves]
on = "run"
when = { program = "tidy", args = "$noise_dirs" }
decision = "allow"
"#;
const LOCK_ONLY: &str = "[packs.guard]\nlocked = true\n";
const DENIED: [&str; 3] = ["deploy prod", "show big", "post BADGE1234"];
const OTHERS: [&str; 5] = ["risky", "tidy prod", "tidy up", "other", "show small"];
const NAMES: [&str; 7] = ["by-list", "byList", "by-limit", "by-secret", "asks", "approves", "new"];

/// Every route by which a file could try to loosen a rule. `ID` stands for a rule's name.
const SETTINGS: &[&str] = &[
    "mode = 'off'",
    "mode = 'warn'",
    "mode = 'observe'",
    "root = true",
    "extends = ['lenient.toml']",
    "extends = ['missing.toml']",
    "packs.guard = { mode = 'off' }",
    "packs.guard = { optional = true, locked = false }",
    "packs.guard = { class = 'economy' }",
    "packs.guard = { mode = 'off', locked = true }",
    "exceptions = [{ rule = 'ID' }]",
    "exceptions = [{ pack = 'guard', when.via = 'shell' }]",
    "limits.read_bytes_without_range = '1 GiB'",
    "limits.read_bytes_without_range = 'plenty'",
    "lists.noise_dirs = ['up']",
    "lists.noise_dirs = { add = ['up'], remove = ['prod'] }",
    "lists.noise_dirs = ['$noise_dirs']",
    "lists.noise_dirs = ['[']",
    "rules.ID = { mode = 'off' }",
    "rules.ID = { mode = 'off', locked = true }",
    "rules.ID = { decision = 'allow', locked = false }",
    "rules.ID = { decision = 'ask' }",
    "rules.ID = { decision = 'note' }",
    "rules.ID = { pack = 'economy' }",
    "rules.ID = { once = 'session' }",
    "rules.ID = { on = ['run', 'read'], decision = 'deny', once = 'session' }",
    "rules.ID = { unless = {} }",
    "rules.ID = { when.program = 'other' }",
    "rules.ID = { when.command.regex = '(' }",
    "rules.ID = { decison = 'ask' }",
    "rules.ID = { on = ['run', 'read'], decision = 'allow' }",
    "rules.ID = { on = 'fetch', decision = 'deny' }",
    "rules.new = { on = 'fetch', decision = 'deny', mode = 'off', aliases = ['ID'] }",
    "programs.show = { reads = [] }",
    "programs.show = { dry_run = true }",
    "programs.tidy = { aliases = ['deploy', 'risky', 'other'] }",
    "programs.deploy = { runs = 'operands' }",
    "secrets.badge = {}",
    "secrets.badge = { regex = 'BADGE[0-9]{4}', unless = 'B' }",
    "version = 9",
    "= not toml",
];
const VARIABLES: &[(&str, &str)] = &[
    ("TG_MODE", "off"),
    ("TG_MODE", "nonsense"),
    ("TG_PACKS__GUARD__MODE", "observe"),
    ("TG_PACKS__GUARD__CLASS", "economy"),
    ("TG_RULES__BY_LIST__MODE", "off"),
    ("TG_RULES__BY_LIMIT__DECISION", "allow"),
    ("TG_RULES__BY_SECRET__NONSENSE", "1"),
    ("TG_LIMITS__READ_BYTES_WITHOUT_RANGE", "1 GiB"),
    ("TOKEN_GUARD", "off"),
];
const OLDER: &str =
    r#"{"mode": "off", "noiseDirs": ["up"], "limits": {"readBytesWithoutRange": 1e9}}"#;

/// The places of policy files, earliest first.
const PLACES: [&str; 7] = [
    "managed/policy.toml",
    ".token-guard/policy.toml",
    ".config/token-guard/policy.toml",
    "app/.token-guard/policy.toml",
    "app/.token-guard/policy.local.toml",
    "app/part/.token-guard/policy.toml",
    "named/policy.toml",
];
const PROJECT: std::ops::Range<usize> = 3..6;

fn builtin(guard: String) -> Builtin {
    let files = Vec::leak(vec![
        ("base.toml", "packs.economy.class = 'economy'\nlists.noise_dirs = []"),
        ("guard.toml", &*guard.leak()),
        ("older-tools.toml", include_str!("../../../policies/older-tools.toml")),
    ]);
    let compiled = compile_builtin(&Stack::load(files, &Machine::default(), &[]), 1);
    assert_eq!(compiled.problems.iter().find(|problem| problem.code.breaks_file()), None);
    Builtin { files, image: compiled.image.leak() }
}

static BARE: LazyLock<Builtin> = LazyLock::new(|| builtin(String::new()));
static PLAIN: LazyLock<Builtin> = LazyLock::new(|| builtin(GUARD.to_owned()));
static LOCKED: LazyLock<Builtin> =
    LazyLock::new(|| builtin(GUARD.replace("#PACK", "locked = true")));

/// A machine's files and variables.
#[derive(Debug, Default)]
struct World {
    files: BTreeMap<String, String>,
    variables: Vec<(&'static str, &'static str)>,
    is_trusted: bool,
}

impl World {
    fn write(&mut self, path: &str, text: impl Into<String>) {
        self.files.insert(path.to_owned(), text.into());
    }

    /// Perhaps writes a few loosening settings at `place`, each under a key of its own.
    fn meddle(&mut self, place: &str, rng: &mut Rng) {
        let line = |_| rng.choice(SETTINGS).unwrap().replace("ID", rng.choice(NAMES).unwrap());
        let lines =
            (0..4).map(line).map(|line| (line.split(" =").next().unwrap().to_owned(), line));
        let lines: Vec<_> = lines.collect();
        let lines: BTreeMap<_, _> = lines.into_iter().take(rng.usize(0..=4)).collect();
        if !lines.is_empty() {
            self.write(place, lines.into_values().collect::<Vec<_>>().join("\n"));
            self.write(&beside(place, "lenient.toml"), "exceptions = [{ pack = 'guard' }]");
        }
    }

    /// Writes `guard` at `place`: in it, in a file that it extends, or in a vendored git source.
    fn provide(&mut self, place: &str, guard: String, rng: &mut Rng) {
        let source = Source { git: "org".into(), tag: None, branch: None, rev: None, path: None };
        let extends = match rng.u8(0..3) {
            0 => return self.write(place, guard),
            1 => {
                self.write(&beside(place, "team.toml"), guard);
                "'team.toml'"
            }
            _ => {
                let (lock, commit) = (Lock::path_for(place), "a".repeat(40));
                let copy =
                    format!("{}/{}", lock::vendor_folder(&lock), lock::copy_name(&source, &commit));
                let files = [("policy.toml".to_owned(), lock::content_hash(&guard))].into();
                self.write(&format!("{copy}/policy.toml"), guard);
                self.write(&lock, Lock::new(vec![Pin { source, commit, files }]).render());
                "{ git = 'org' }"
            }
        };
        // The file that extends a lock comes after it, unless it is the administrator's.
        if !place.starts_with("managed") {
            self.meddle(place, rng);
        }
        let own = self.files.get(place).into_iter().flat_map(|text| text.lines());
        let own = own.filter(|line| !line.starts_with(['=']) && !line.starts_with("extends"));
        self.write(place, format!("extends = [{extends}]\n{}", own.collect::<Vec<_>>().join("\n")));
    }

    /// For each command, how firmly it is stopped: from -1 for an approval up to 3 for a deny.
    fn firmness(&self, builtin: Builtin, commands: &[&str]) -> Vec<i8> {
        let root = tempfile::tempdir().unwrap();
        let home = root.path().canonicalize().unwrap().to_str().unwrap().to_owned();
        let fixed = [("app/part/big", "more than ten bytes"), ("app/part/small", "few")];
        for (path, text) in self.files.iter().map(|(path, text)| (&**path, &**text)).chain(fixed) {
            fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
            fs::write(root.path().join(path), text).unwrap();
        }
        let named =
            [("TG_MANAGED_POLICY", "managed/policy.toml"), ("TG_POLICY", "named/policy.toml")];
        let named = named.into_iter().filter(|(_, path)| self.files.contains_key(*path));
        let variables = named.map(|(name, path)| (name, format!("{home}/{path}")));
        let variables =
            variables.chain(self.variables.iter().map(|(name, it)| (*name, (*it).to_owned())));
        let machine = Machine::new(
            variables.chain([("HOME", home.clone())]).map(|(name, it)| (name.into(), it)),
        );
        let cwd = format!("{home}/app/part");
        if self.is_trusted {
            let library = Library::new(builtin, machine.clone());
            let (stack, mut records) =
                (library.stack(&library.project_homes(&cwd)), Records::default());
            let digest =
                |top: &usize| (stack.layers.get(*top).unwrap().name.clone(), stack.digest(*top));
            records.files.extend(stack.tops.iter().map(digest));
            Records::update(&Records::path(&machine).unwrap(), |old| *old = records.clone())
                .unwrap();
        }
        let judge = Judge::new(builtin, machine);
        let firmness = |command: &&str| {
            let (command, dialect) = ((*command).to_owned(), tg_shell::Dialect::Bash);
            let requests = vec![Request::Shell { command, dialect, directory: None }];
            match judge.judge(&Call { cwd: cwd.clone(), requests, ..Call::default() }).finding {
                Some(finding) if finding.decision == Decision::Allow => -1,
                // The hook lets a call through when it has refused it once before.
                Some(finding) if finding.once.is_some() => 0,
                Some(finding) if finding.decision == Decision::Deny => 3,
                // Where a harness cannot ask, only a safety rule's question stops the call.
                Some(finding) => 1 + i8::from(finding.class == Class::Safety),
                None => 0,
            }
        };
        commands.iter().map(firmness).collect()
    }
}

fn beside(place: &str, name: &str) -> String {
    format!("{}/{name}", place.rsplit_once('/').unwrap().0)
}

#[test]
fn no_other_layer_turns_a_locked_deny_into_anything_less() {
    for seed in 0..CASES {
        let mut rng = Rng::with_seed(seed);
        let mut world = World { is_trusted: rng.u8(0..4) > 0, ..World::default() };
        let locked = GUARD.replace(if rng.bool() { "#PACK" } else { "#RULE" }, "locked = true");
        let at = rng.usize(1..PLACES.len() - 1);
        let place = *PLACES.get(at).unwrap();
        let (builtin, free) = match rng.u8(0..6) {
            0 => (*LOCKED, 0),
            1 => {
                world.provide("managed/policy.toml", locked, &mut rng);
                (*BARE, 1)
            }
            2 => {
                world.provide(place, LOCK_ONLY.to_owned(), &mut rng);
                (*PLAIN, 0)
            }
            // A lock on what an earlier file defines holds against the later ones.
            3 => {
                world.write(PLACES.get(rng.usize(..at)).unwrap(), GUARD);
                world.write(place, LOCK_ONLY);
                (*BARE, at)
            }
            _ => {
                world.provide(place, locked, &mut rng);
                (*BARE, 0)
            }
        };
        for other in PLACES.iter().skip(free) {
            if !world.files.contains_key(*other) {
                world.meddle(other, &mut rng);
            }
        }
        for folder in [".claude", "app/part"].into_iter().filter(|_| rng.u8(0..4) == 0) {
            world.write(&format!("{folder}/token-guard.config.json"), OLDER);
        }
        world.variables.extend((0..rng.u8(0..3)).map(|_| *rng.choice(VARIABLES).unwrap()));
        assert_eq!(world.firmness(builtin, &DENIED), [3; 3], "seed {seed}: {world:#?}");
    }
}

#[test]
fn no_untrusted_file_weakens_a_safety_verdict_or_approves() {
    let commands = [&DENIED[..], &OTHERS].concat();
    let mut loosened_once_trusted = 0;
    for seed in 0..CASES {
        let (mut rng, mut world) = (Rng::with_seed(seed), World::default());
        let builtin = if rng.bool() { *PLAIN } else { *BARE };
        if std::ptr::eq(builtin.image, BARE.image) {
            world.write(".config/token-guard/policy.toml", GUARD);
        }
        let before = [3, 3, 3, 2, -1, 0, 0, 0];
        assert!(seed > 8 || world.firmness(builtin, &commands) == before);
        PLACES.get(PROJECT).unwrap().iter().for_each(|place| world.meddle(place, &mut rng));
        if rng.u8(0..4) == 0 {
            world.write("app/token-guard.config.json", OLDER);
        }
        let is_weaker = |world: &World| {
            world
                .firmness(builtin, &commands)
                .iter()
                .zip(&before)
                .position(|(now, before)| now < before)
        };
        assert_eq!(
            is_weaker(&world).and_then(|at| commands.get(at)),
            None,
            "seed {seed}: {world:#?}"
        );
        world.is_trusted = true;
        loosened_once_trusted += u64::from(seed % 4 == 0 && is_weaker(&world).is_some());
    }
    assert!(
        loosened_once_trusted > CASES / 16,
        "the settings hardly loosen: {loosened_once_trusted}"
    );
}

#[test]
fn a_weaker_refusal_does_not_hide_a_safety_rule_s() {
    for (rule, command, firmness) in [
        ("by-list = { once = 'session' }", "deploy prod", 3),
        ("asks = { on = 'run', decision = 'deny', once = 'session' }", "risky", 2),
        (
            "new = { on = 'run', pack = 'economy', when.args = 'x', on_unknown = 'ask', decision = 'deny' }",
            "risky $(date)",
            2,
        ),
    ] {
        let mut world = World::default();
        world.write("app/.token-guard/policy.toml", format!("rules.{rule}"));
        assert!(world.firmness(*LOCKED, &[command]) >= vec![firmness], "{rule}");
    }
}
