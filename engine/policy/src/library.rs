//! The policy in force in each directory, compiled at most once and cached across calls.

mod patience;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use tg_base::Machine;

use crate::cache::Slot;
use crate::compile::compile;
use crate::compiled::Policy;
use crate::compiled::image::Bytes;
use crate::layers::{Consulted, Fetch, Finder, Home, Stack, environment};

/// The packs that a program ships, and their compiled image.
#[derive(Clone, Copy, Debug, Default)]
pub struct Builtin {
    /// Each file's name and text.
    pub files: &'static [(&'static str, &'static str)],
    /// The files, compiled by [`compile_builtin`](crate::compile::compile_builtin).
    pub image: &'static [u8],
}

impl Builtin {
    /// The policy of the built-in packs alone.
    pub fn policy(&self) -> Policy {
        Policy::open(Bytes::Static(self.image))
    }
}

/// An image, and the files that it was made from.
type Compiled = (Vec<u8>, Vec<Consulted>);

fn compiled(builtin: Builtin, machine: &Machine, homes: &[Home]) -> Compiled {
    let stack = Stack::load(builtin.files, machine, homes);
    (compile(&stack, &builtin.policy()).image, stack.consulted)
}

fn stored((image, consulted): Compiled, slot: Option<&Slot>) -> Policy {
    slot.iter().for_each(|slot| slot.store(&consulted, &image));
    Policy::new(image)
}

/// Finds, compiles and remembers one machine's policies.
pub struct Library {
    builtin: Builtin,
    machine: Machine,
    finder: Finder,
    opened: RefCell<Vec<(Vec<Home>, Rc<Policy>)>>,
    /// When untrusted files must have had their say on the call that is being judged.
    deadline: Cell<Option<Instant>>,
    /// How long the built-in packs take to compile here and now. It is measured only when late.
    pace: OnceCell<Duration>,
    /// Whether the deadline has been moved for that.
    is_extended: Cell<bool>,
    /// The project homes that have been opened without their untrusted files.
    hurried: RefCell<HashSet<Vec<Home>>>,
}

impl Library {
    /// The policies of `machine`, on top of `builtin`.
    pub fn new(builtin: Builtin, machine: Machine) -> Self {
        let image = builtin.policy();
        let finder = Finder::new(&machine, image.get(image.root().lookout).unwrap_or_default());
        Self {
            builtin,
            machine,
            finder,
            opened: RefCell::default(),
            deadline: Cell::default(),
            pace: OnceCell::new(),
            is_extended: Cell::new(false),
            hurried: RefCell::default(),
        }
    }

    /// Also looks for the older tools' files that matter only to commits.
    #[must_use]
    pub fn for_commits(mut self) -> Self {
        let lookout = &mut self.finder.lookout;
        lookout.in_tree.append(&mut lookout.for_commits);
        self
    }

    /// The machine that it was made for.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// The built-in packs.
    pub fn builtin(&self) -> Builtin {
        self.builtin
    }

    /// The homes from the top of the tree down to `directory`, which must have no symbolic links.
    pub fn project_homes(&self, directory: &str) -> Vec<Home> {
        self.finder.project_homes(directory)
    }

    /// The layers in force with these project homes, read afresh.
    pub fn stack(&self, project_homes: &[Home]) -> Stack {
        Stack::load(self.builtin.files, &self.machine, &self.all_homes(project_homes))
    }

    /// The same layers, with git sources taken from `fetcher`.
    pub fn fetched_stack(&self, project_homes: &[Home], fetcher: &Rc<dyn Fetch>) -> Stack {
        let homes = self.all_homes(project_homes);
        Stack::load_with(self.builtin.files, &self.machine, &homes, Some(fetcher))
    }

    /// The policy in force with these project homes. One that was found damaged is compiled again.
    pub fn policy(&self, project_homes: &[Home]) -> Rc<Policy> {
        self.extend_deadline();
        let mut opened = self.opened.borrow_mut();
        let earlier =
            opened.iter().rfind(|(homes, _)| homes == project_homes).map(|(_, policy)| policy);
        if let Some(policy) = earlier.filter(|policy| !policy.is_damaged()) {
            return Rc::clone(policy);
        }
        let policy = Rc::new(self.open(project_homes, earlier.is_none()));
        policy.set_deadline(self.deadline.get());
        opened.push((project_homes.to_vec(), Rc::clone(&policy)));
        policy
    }

    /// How many of the policies opened so far have been found damaged.
    pub fn damaged(&self) -> usize {
        self.opened.borrow().iter().filter(|(_, policy)| policy.is_damaged()).count()
    }

    fn open(&self, project_homes: &[Home], use_cache: bool) -> Policy {
        if self.all_homes(project_homes).is_empty() && self.variables().is_empty() {
            return self.builtin.policy();
        }
        if self.is_late() && !project_homes.is_empty() {
            return self.without_untrusted(project_homes);
        }
        let slot = self.slot(project_homes);
        let slot = slot.as_ref();
        let cached = slot.filter(|_| use_cache).and_then(Slot::open);
        let fresh = || Some(stored(self.compile_in_time(project_homes, slot)?, slot));
        cached.or_else(fresh).unwrap_or_else(|| self.without_untrusted(project_homes))
    }

    fn slot(&self, project_homes: &[Home]) -> Option<Slot> {
        let build = self.builtin.policy().root().build;
        Slot::new(&self.machine, build, &self.all_homes(project_homes), &self.variables())
    }

    fn variables(&self) -> Vec<(&str, &str)> {
        environment::settings(&self.machine, &self.finder.lookout.variables)
    }

    /// `project_homes` among the machine's own, earliest first.
    pub fn all_homes(&self, project_homes: &[Home]) -> Vec<Home> {
        self.finder.before.iter().chain(project_homes).chain(&self.finder.after).cloned().collect()
    }
}
