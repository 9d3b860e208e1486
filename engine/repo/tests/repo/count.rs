//! `count_files`.

use tg_repo::count_files;

use crate::scratch::Scratch;

#[test]
fn counts_up_to_enough_without_links_git_or_ignored_files() {
    let scratch = Scratch::new();
    scratch.write(".gitignore", "build/\n*.log\n!keep.log");
    for path in ["a", "src/b", "src/x.log", "src/keep.log", "build/c", "build/deep/keep.log"] {
        scratch.write(path, "");
    }
    std::os::unix::fs::symlink(&scratch.root, scratch.path("loop")).unwrap();
    let repo = scratch.repo();
    let cases = [
        ("", 8, 5),
        ("src", 3, 2),
        ("build/deep", 1, 0),
        ("a", 1, 1),
        ("loop", 1, 1),
        ("absent", 0, 0),
    ];
    for (path, all, not_ignored) in cases {
        assert_eq!(count_files(&scratch.path(path), 100, None), Some(all), "{path}");
        assert_eq!(count_files(&scratch.path(path), 100, Some(&repo)), Some(not_ignored), "{path}");
    }
    assert_eq!(count_files(&scratch.root, 3, None), Some(3));
    assert_eq!(count_files(&scratch.root, 0, None), Some(0));
}
