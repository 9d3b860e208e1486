//! The host that an address names.

use std::net::IpAddr;

/// The host in a URL, in `user@host:path`, or in `host/path`. A socket's path or a bare port is `localhost`.
pub fn host_of(address: &str) -> String {
    let is_in_scheme = |letter: char| letter.is_ascii_alphanumeric() || "+-.:".contains(letter);
    let url = address.split_once("://").filter(|(scheme, _)| scheme.chars().all(is_in_scheme));
    let rest = url.map_or(address, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let server = authority.rsplit('@').next().unwrap_or_default();
    let host = match server.strip_prefix('[') {
        Some(numeric) => numeric.split(']').next(),
        None if server == "::1" => Some(server),
        None => server.split(':').next(),
    };
    let host = host.unwrap_or_default().trim_end_matches('.');
    if host.is_empty() { "localhost" } else { host }.to_lowercase()
}

/// A git remote as its host and its path there, however it is written. It has no credential.
pub fn repository_of(url: &str) -> Option<(String, String)> {
    let (has_scheme, rest) = url.split_once("://").map_or((false, url), |(_, rest)| (true, rest));
    // A password may hold any character.
    let rest = rest.rsplit('@').next()?.split(['?', '#']).next()?;
    let (server, path) = rest.split_once(if has_scheme { '/' } else { ':' }).unwrap_or(("", rest));
    let path = path.trim_matches('/').trim_end_matches(".git").trim_end_matches('/');
    (!path.is_empty()).then(|| (host_of(server), path.to_owned()))
}

pub fn is_loopback(host: &str) -> bool {
    let is_own = |address: IpAddr| address.is_loopback() || address.is_unspecified();
    host == "localhost" || host.ends_with(".localhost") || host.parse().is_ok_and(is_own)
}

#[cfg(test)]
mod tests {
    use super::{host_of, repository_of};

    #[test]
    fn a_remote_has_one_name_and_no_credential() {
        for url in [
            "https://github.com/acme/app",
            "https://me:p@s/s#@GitHub.com/acme/app.git/",
            "https://github.com/acme/app.git?token=1",
            "git@github.com:acme/app.git",
            "ssh://git@github.com:22/acme/app.git",
        ] {
            assert_eq!(repository_of(url), Some(("github.com".into(), "acme/app".into())), "{url}");
        }
        assert_eq!(repository_of("/srv/app.git"), Some(("localhost".into(), "srv/app".into())));
    }

    #[test]
    fn the_host_is_what_a_client_would_connect_to() {
        for (address, host) in [
            ("https://GitHub.com./a@b", "github.com"),
            ("https://github.com@evil.example/", "evil.example"),
            ("https://evil.example#@github.com", "evil.example"),
            ("evil.example/?next=https://github.com", "evil.example"),
            ("git@git.example.com:acme/app.git", "git.example.com"),
            ("http://[::1]:8080/", "::1"),
            (":3000/health", "localhost"),
            ("postgres:///shop", "localhost"),
        ] {
            assert_eq!(host_of(address), host, "{address}");
        }
    }
}
