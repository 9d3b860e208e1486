//! `tg version`, and the only check for updates that there is.

use anyhow::{Context, anyhow};
use semver::Version;
use serde_json::json;
use tg_author::update::remote_tags;
use tg_base::text::printable;
use tg_policy::layers::lock::public_url;

use super::Exit;
use crate::render::output::{self, say};
use crate::render::style::{GOOD, WARN, paint};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The repository that this was released from, which the release workflow records.
const RELEASED_FROM: Option<&str> = option_env!("TG_RELEASE_SOURCE");

const EXAMPLES: &str = "\
Examples:
  tg version
  tg version --check                         Ask the repository that this was released from
  tg version --check --source ~/token-guard  Ask another";

/// Show the version, and if asked, whether there is a newer one
///
/// The check lists a repository's tags with your own git, and installs nothing. It exits 1 if there
/// is a newer release. tg never checks by itself.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Look for a newer release
    #[arg(long)]
    check: bool,
    /// The git repository to ask [default: the one that this was released from]
    #[arg(long, value_name = "URL", requires = "check")]
    source: Option<String>,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<Exit> {
    let source = arguments.source.as_deref().or(RELEASED_FROM).filter(|it| !it.is_empty());
    let public = source.map(public_url);
    if !arguments.check {
        if arguments.json {
            output::json(&json!({ "version": VERSION, "source": public }))?;
        } else {
            say!("tg {VERSION}");
        }
        return Ok(Exit::Done);
    }
    let source = source.context(
        "this build does not record where it came from; name the git repository with `--source URL`",
    )?;
    let shown = printable(public.as_deref().unwrap_or_default());
    let tags = remote_tags(source)
        .map_err(|cause| anyhow!("{shown} cannot be asked: {}", printable(&cause.to_string())))?;
    let this = Version::parse(VERSION)?;
    let (latest, tag) = latest(&tags, &this)
        .with_context(|| format!("{shown} has no release: no tag is a version such as v1.2.3"))?;
    let is_newer = latest.cmp_precedence(&this).is_gt();
    if arguments.json {
        output::json(&json!({
            "version": VERSION, "source": public, "latest": latest.to_string(), "tag": tag,
            "newer": is_newer,
        }))?;
    } else if is_newer {
        say!("{} This is {VERSION}.", paint(WARN, format!("tg {latest} is out.")));
        say!("Take the tag {tag} of {shown}, and then run `tg doctor`.");
    } else {
        let verdict = paint(GOOD, format!("tg {VERSION} is up to date."));
        say!("{verdict} The latest release in {shown} is {latest}.");
    }
    Ok(Exit::of(!is_newer))
}

/// The highest version among `tags`, and its tag. Pre-releases count only for those who run one.
fn latest<'t>(tags: &'t [String], this: &Version) -> Option<(Version, &'t String)> {
    let version = |tag: &str| Version::parse(tag.strip_prefix('v').unwrap_or(tag)).ok();
    let releases = tags.iter().filter_map(|tag| Some((version(tag)?, tag)));
    releases.filter(|(version, _)| version.pre.is_empty() || !this.pre.is_empty()).max()
}
