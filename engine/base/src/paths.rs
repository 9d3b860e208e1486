//! Paths as text: absolute, with `/` between segments, and with no `.`, `..` or trailing slash.
//!
//! A command may name a path of another system (`C:\` on Linux, or a path over ssh), so these
//! functions never consult the file system.

/// Whether this system's file names ignore case.
pub const IGNORES_CASE: bool = cfg!(any(windows, target_os = "macos"));

/// `path` with this system's separators turned into `/`.
pub fn portable(path: &str) -> String {
    if cfg!(windows) { path.trim_start_matches(r"\\?\").replace('\\', "/") } else { path.into() }
}

/// This system's absolute `path`, as text.
pub fn of(path: &std::path::Path) -> String {
    join("/", &portable(&path.to_string_lossy()))
}

/// This process's working directory.
pub fn current() -> std::io::Result<String> {
    std::env::current_dir().map(|directory| of(&directory)).map_err(|error| {
        std::io::Error::new(error.kind(), format!("the working directory cannot be found: {error}"))
    })
}

/// Whether `path` starts at the root or at a drive.
pub fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || drive(path).is_some()
}

fn drive(path: &str) -> Option<&str> {
    match path.as_bytes() {
        [letter, b':'] | [letter, b':', b'/', ..] if letter.is_ascii_alphabetic() => path.get(..2),
        _ => None,
    }
}

/// `path` as seen from `directory`, with `.` and `..` folded.
pub fn join(directory: &str, path: &str) -> String {
    let (start, rest) = if is_absolute(path) { (path, "") } else { (directory, path) };
    let drive = drive(start).unwrap_or_default();
    let mut joined = String::with_capacity(start.len() + rest.len() + 1);
    joined.extend(drive.chars().map(|letter| letter.to_ascii_uppercase()));
    let start = start.get(drive.len()..).unwrap_or_default();
    for segment in start.split('/').chain(rest.split('/')) {
        match segment {
            "" | "." => {}
            ".." => joined.truncate(joined.rfind('/').unwrap_or(drive.len())),
            name => joined.extend(["/", name]),
        }
    }
    if joined.len() == drive.len() {
        joined.push('/');
    }
    joined
}

/// [`join`] for a `directory` and a relative `name` that have nothing to fold.
pub fn child(directory: &str, name: &str) -> String {
    [directory.strip_suffix('/').unwrap_or(directory), "/", name].concat()
}

/// The directory that holds `path`, unless it is a root.
pub fn parent(path: &str) -> Option<&str> {
    let (head, name) = path.rsplit_once('/')?;
    let is_root = head.is_empty() || drive(head) == Some(head);
    path.get(..head.len() + usize::from(is_root)).filter(|_| !name.is_empty())
}

/// `path`, then each directory above it.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| parent(path))
}

/// The last segment of `path`.
pub fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The part of `path` below `directory`, which is empty for the directory itself.
pub fn below<'p>(path: &'p str, directory: &str) -> Option<&'p str> {
    let directory = directory.trim_end_matches('/');
    let (head, rest) = path.split_at_checked(directory.len())?;
    let same = if IGNORES_CASE { head.eq_ignore_ascii_case(directory) } else { head == directory };
    if rest.is_empty() { same.then_some(rest) } else { rest.strip_prefix('/').filter(|_| same) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn join_folds_dots_and_stops_at_the_root() {
        assert_eq!(join("/a/b", "../c/./d/"), "/a/c/d");
        assert_eq!(join("/a", "../../.."), "/");
        assert_eq!(join("/a", "//etc//passwd"), "/etc/passwd");
        assert_eq!(join("/a", "c:/Users/../.."), "C:/");
    }

    #[test]
    fn ancestors_end_at_a_root() {
        assert_eq!(ancestors("/a/b").collect::<Vec<_>>(), ["/a/b", "/a", "/"]);
        assert_eq!(ancestors("C:/a").collect::<Vec<_>>(), ["C:/a", "C:/"]);
    }

    #[test]
    fn below_respects_segments() {
        assert_eq!(below("/app/src", "/app"), Some("src"));
        assert_eq!(below("/app", "/app"), Some(""));
        assert_eq!(below("/app", "/"), Some("app"));
        assert_eq!(below("/application", "/app"), None);
    }
}
