//! Paths as text: absolute, with `/` between segments, and with no `.`, `..` or trailing slash.
//!
//! A command may name a path of another system (`C:\` on Linux, or a path over ssh), so these
//! functions never consult the file system. A path that only Windows could mean is read as Windows
//! reads it, on every system.

/// Whether this system's file names ignore case.
pub const IGNORES_CASE: bool = cfg!(any(windows, target_os = "macos"));

/// Whether the names in `path` ignore case.
pub fn ignores_case(path: &str) -> bool {
    IGNORES_CASE || drive(path).is_some()
}

/// Whether `path` is one of Windows: by this system, or by its drive or its leading `\\`.
pub fn is_windows(path: &str) -> bool {
    let has_drive = matches!(path.as_bytes(),
        [letter, b':', b'/' | b'\\', ..] | [b'/', letter, b':', b'/', ..] if letter.is_ascii_alphabetic());
    cfg!(windows) || has_drive || path.starts_with(r"\\")
}

/// `path` with `/` between its segments, and with a drive spelt `C:`.
pub fn portable(path: &str) -> String {
    if is_windows(path) { from_windows(path) } else { path.into() }
}

/// The same of a `path` that is known to be one of Windows. Its drive may be spelt as in
/// `\\?\C:`, in a `file:` address, in Git Bash (`/c`), in Cygwin or in WSL.
pub fn from_windows(path: &str) -> String {
    let path = path.replace('\\', "/");
    if let Some(share) = path.strip_prefix("//?/UNC/") {
        return format!("//{share}");
    }
    let on_drive = |start: &&str| {
        let mut characters = path.strip_prefix(start)?.chars();
        let letter = characters.next().filter(char::is_ascii_alphabetic)?;
        let rest = characters.as_str();
        let rest = rest.strip_prefix(':').unwrap_or(rest);
        (rest.is_empty() || rest.starts_with('/')).then(|| format!("{letter}:{rest}"))
    };
    ["//?/", "//./", "/cygdrive/", "/mnt/", "/"].iter().find_map(on_drive).unwrap_or(path)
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

/// The drive that `path` starts at, such as `C:`.
pub fn drive(path: &str) -> Option<&str> {
    match path.as_bytes() {
        [letter, b':'] | [letter, b':', b'/', ..] if letter.is_ascii_alphabetic() => path.get(..2),
        _ => None,
    }
}

/// The network share that `path` starts at, such as `//server/share`. Only Windows has them.
pub fn share(path: &str) -> Option<&str> {
    let mut names = path.strip_prefix("//").filter(|_| cfg!(windows))?.split('/');
    let mut length = || names.next().map(str::len).filter(|length| *length > 0);
    path.get(.."//".len() + length()? + "/".len() + length()?)
}

/// The drive or the share of `path`, which `..` cannot leave, and the rest of it.
pub fn split_volume(path: &str) -> (String, &str) {
    let volume = drive(path).map(str::to_ascii_uppercase);
    let volume = volume.or_else(|| share(path).map(str::to_owned)).unwrap_or_default();
    let rest = path.get(volume.len()..).unwrap_or_default();
    (volume, rest)
}

/// `path` as seen from `directory`, with `.` and `..` folded.
pub fn join(directory: &str, path: &str) -> String {
    let (start, rest) = if is_absolute(path) { (path, "") } else { (directory, path) };
    let (mut joined, start) = split_volume(start);
    let root = joined.len();
    joined.reserve(start.len() + rest.len() + 1);
    for segment in start.split('/').chain(rest.split('/')) {
        match segment {
            "" | "." => {}
            ".." => joined.truncate(joined.rfind('/').unwrap_or(0).max(root)),
            name => joined.extend(["/", name]),
        }
    }
    if joined.len() == root {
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
    let is_root = head.is_empty() || drive(head).or_else(|| share(head)) == Some(head);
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
    let same = head == directory
        || ignores_case(directory) && head.to_lowercase() == directory.to_lowercase();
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
    fn every_spelling_of_a_drive_is_one() {
        for path in
            [r"c:\a", r"\\?\c:\a", r"\\.\c:\a", "/c:/a", "/c/a", "/cygdrive/c/a", "/mnt/c/a"]
        {
            assert_eq!(from_windows(path), "c:/a", "{path}");
        }
        assert_eq!(portable(r"\\?\UNC\server\share\a"), "//server/share/a");
        assert_eq!(from_windows("/code/a"), "/code/a");
        assert_eq!(below("c:/users/ÁNGEL/App", "C:/Users/ángel"), Some("App"));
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
