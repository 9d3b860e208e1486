//! Who makes a call, and in which repository.

use std::rc::Rc;

use tg_base::Machine;
use tg_repo::Config;

use crate::call::Call;
use crate::disk::Disk;
use crate::host::repository_of;

/// Who makes a call and where, as far as the machine says. Nothing proves it.
#[derive(Clone, Debug, Default)]
pub struct Identity {
    /// The user's email address in git, or else their login.
    pub user: Option<String>,
    /// The origin of the repository that the call is made in, as its host and path.
    pub remote: Option<String>,
}

impl Identity {
    /// Whose `call` is.
    pub fn of(call: &Call, machine: &Machine) -> Self {
        let disk = &Disk::new(machine, call, Rc::default());
        let origin =
            [&disk.cwd, &disk.start].into_iter().find_map(|it| disk.repo(it)?.origin_url());
        Self {
            user: email(disk).or_else(|| login(disk).map(str::to_owned)),
            remote: origin.and_then(|url| remote_names(&url)).map(|[whole, _]| whole),
        }
    }
}

/// The address that git has for the user in the session's project. An example has no user.
pub fn email(disk: &Disk<'_>) -> Option<String> {
    let variable = |name: &str| disk.inherited(name).map(str::to_owned);
    let configured = || {
        let (repo, home) = (disk.repo(&disk.start), disk.machine.home());
        let settings = Config::load(repo.as_deref(), &disk.start, home.as_deref(), &variable);
        settings.get("user.email").filter(|it| !it.is_empty()).map(str::to_owned)
    };
    let configured = (!disk.is_example()).then(configured).flatten();
    configured.or_else(|| ["GIT_AUTHOR_EMAIL", "EMAIL"].into_iter().find_map(variable))
}

pub fn login<'d>(disk: &'d Disk<'_>) -> Option<&'d str> {
    ["USER", "LOGNAME", "USERNAME"].into_iter().find_map(|name| disk.inherited(name))
}

/// A remote with its host and without, such as `github.com/acme/app` and `acme/app`.
pub fn remote_names(url: &str) -> Option<[String; 2]> {
    let (host, path) = repository_of(url)?;
    Some([format!("{host}/{path}"), path])
}
