//! Single requests to the hub: where they lead, who sees the token, and what the answers mean.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ureq::http::{HeaderValue, Method, Request, Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, BodyReader, Proxy};

use super::failure::Failure;
use crate::cache::{Settings, Token};
use crate::files::read_text;

const MAX_REDIRECTS: usize = 10;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'/');

/// What the hub says about a file.
pub struct Listing {
    pub commit: String,
    /// Its hash, which names it in the cache.
    pub etag: String,
    pub size: Option<u64>,
}

/// A file's bytes from `start` on.
pub struct Contents {
    pub start: u64,
    /// The size of the whole file.
    pub size: Option<u64>,
    pub reader: BodyReader<'static>,
}

/// A client for one model.
pub struct Client {
    agent: Agent,
    hub: Uri,
    /// The address of the model's page.
    pub page: String,
    authorization: Option<HeaderValue>,
    /// Whether the hub has turned the token down, after which requests go without it.
    is_rejected: AtomicBool,
}

impl Client {
    pub fn new(settings: &Settings, id: &str) -> Result<Self> {
        let endpoint = &settings.endpoint;
        let hub = web_address(endpoint).with_context(|| {
            format!("HF_ENDPOINT is {endpoint:?}, which is no http or https address")
        })?;
        // rustls prefers aws-lc for its post-quantum key exchange, but that is far slower to build.
        #[allow(deprecated)]
        let cryptography = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(cryptography));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            // A proxy could not reach the tests' mock.
            .proxy(Proxy::try_from_env().filter(|_| !cfg!(test)))
            .user_agent(concat!("attnscope/", env!("CARGO_PKG_VERSION")))
            .accept_encoding("identity")
            .http_status_as_error(false)
            .max_redirects(0);
        Ok(Client {
            agent: config.build().into(),
            hub,
            page: format!("{endpoint}/{id}"),
            authorization: authorization(&settings.token)?,
            is_rejected: AtomicBool::new(false),
        })
    }

    pub fn has_token(&self) -> bool {
        self.authorization.is_some()
    }

    /// Asks about a file, at a branch or a commit.
    pub fn head(&self, revision: &str, file: &str, timeout: Duration) -> Result<Listing, Failure> {
        // The hub describes a large file in the redirect to its storage, whose own ETag is no hash
        // of the contents.
        let describes = |answer: &Response<Body>, leaves: bool| {
            header(answer, "x-linked-etag").is_some()
                || (leaves && header(answer, "x-repo-commit").is_some())
        };
        let answer = self.follow(Method::HEAD, revision, file, 0, timeout, describes)?;
        // Both become names in the cache.
        let name = |what: &str, value: Option<&str>| {
            let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_+=".contains(c);
            let value = value.filter(|v| (1..=128).contains(&v.len()) && v.chars().all(is_plain));
            value.map(str::to_owned).ok_or_else(|| {
                Failure::Final(format!(
                    "the answer has no valid {what}, so it is not the hub's; check HF_ENDPOINT, \
                     and any proxy or sign-in page on this network"
                ))
            })
        };
        let etag = header(&answer, "x-linked-etag").or_else(|| header(&answer, "etag"));
        let is_the_file = answer.status() == 200 && header(&answer, "content-encoding").is_none();
        Ok(Listing {
            commit: name("X-Repo-Commit", header(&answer, "x-repo-commit"))?,
            etag: name("ETag", etag.map(|etag| etag.trim_start_matches("W/").trim_matches('"')))?,
            size: number(&answer, "x-linked-size")
                .or_else(|| number(&answer, "content-length").filter(|_| is_the_file)),
        })
    }

    /// Asks for a file's bytes from `start` on. A server may send all of them instead.
    pub fn get(
        &self,
        commit: &str,
        file: &str,
        start: u64,
        timeout: Duration,
    ) -> Result<Contents, Failure> {
        let answer = self.follow(Method::GET, commit, file, start, timeout, |_, _| false)?;
        let range = || {
            let (range, size) =
                header(&answer, "content-range")?.strip_prefix("bytes ")?.split_once('/')?;
            Some((range.split_once('-')?.0.parse().ok()?, size.parse().ok()))
        };
        let (start, size) = match (answer.status().as_u16(), range()) {
            (200, _) => (0, number(&answer, "content-length")),
            (206, Some((first, size))) if first <= start => (first, size),
            _ if start > 0 => return self.get(commit, file, 0, timeout),
            _ => return Err(Failure::Final(answered(&answer))),
        };
        Ok(Contents { start, size, reader: answer.into_body().into_reader() })
    }

    /// Follows redirects to the end, or to one that `suffices`, which is told if it leaves the host.
    fn follow(
        &self,
        method: Method,
        revision: &str,
        file: &str,
        start: u64,
        timeout: Duration,
        suffices: impl Fn(&Response<Body>, bool) -> bool,
    ) -> Result<Response<Body>, Failure> {
        let invalid = || Failure::Final("the hub leads to an invalid address".into());
        let file = utf8_percent_encode(file, ESCAPED);
        let mut uri =
            web_address(&format!("{}/resolve/{revision}/{file}", self.page)).ok_or_else(invalid)?;
        for _ in 0..=MAX_REDIRECTS {
            let at_hub = same_origin(&uri, &self.hub);
            let mut request = Request::builder().method(&method).uri(&uri);
            let is_rejected = self.is_rejected.load(Ordering::Relaxed);
            let authorization = self.authorization.as_ref().filter(|_| at_hub && !is_rejected);
            if let Some(authorization) = authorization {
                request = request.header("authorization", authorization);
            }
            if start > 0 {
                request = request.header("range", format!("bytes={start}-"));
            }
            let answer = self.send(request.body(()).map_err(|_| invalid())?, timeout)?;
            let status = answer.status();
            match header(&answer, "location").filter(|_| status.is_redirection()) {
                Some(location) => {
                    let next = join(&uri, location).ok_or_else(invalid)?;
                    if suffices(&answer, !same_origin(&uri, &next)) {
                        return Ok(answer);
                    }
                    uri = next;
                }
                None if status.is_success() || (status == 416 && start > 0) => return Ok(answer),
                // The token of `hf auth login` expires, and then even a public model is refused. A
                // valid token without access gets 403 or 404.
                None if status == 401 && authorization.is_some() => {
                    self.is_rejected.store(true, Ordering::Relaxed);
                }
                None => {
                    return Err(match refusal(&answer, at_hub || method == Method::HEAD) {
                        Failure::NoModel | Failure::Gated if is_rejected => Failure::BadToken,
                        failure => failure,
                    });
                }
            }
        }
        Err(Failure::Final(format!("the hub redirects more than {MAX_REDIRECTS} times")))
    }

    fn send(&self, request: Request<()>, timeout: Duration) -> Result<Response<Body>, Failure> {
        let timeout = Some(timeout);
        let request = (self.agent.configure_request(request))
            .timeout_resolve(timeout)
            .timeout_connect(timeout)
            .timeout_send_request(timeout)
            .timeout_recv_response(timeout)
            .timeout_per_read(timeout);
        self.agent.run(request.build()).map_err(|error| {
            Failure::Unreachable(match error {
                ureq::Error::Io(error) => error.to_string(),
                ureq::Error::Timeout(_) => "timed out".into(),
                error => error.to_string(),
            })
        })
    }
}

fn authorization(token: &Token) -> Result<Option<HeaderValue>> {
    let (token, source) = match token {
        Token::Given(token) => (token.clone(), "HF_TOKEN".into()),
        Token::Saved(path) if path.is_file() => {
            (read_text(path, 1 << 16)?, path.display().to_string())
        }
        Token::Saved(_) | Token::Withheld => return Ok(None),
    };
    let token = token.trim();
    ensure!(token.chars().all(|c| c.is_ascii_graphic()), "{source} holds more than a token");
    let mut value = HeaderValue::try_from(format!("Bearer {token}"))?;
    value.set_sensitive(true);
    Ok((!token.is_empty()).then_some(value))
}

/// The meaning of an error status. Only a hub, and not its storage, speaks of models and files.
fn refusal(answer: &Response<Body>, from_hub: bool) -> Failure {
    let message = header(answer, "x-error-message").unwrap_or_default();
    match (answer.status().as_u16(), header(answer, "x-error-code")) {
        (_, Some("GatedRepo")) => Failure::Gated,
        (_, Some("RepoNotFound")) => Failure::NoModel,
        (_, Some("EntryNotFound")) => Failure::NoFile { confirmed: true },
        (401, _) if message.starts_with("Invalid credentials") => Failure::BadToken,
        (401, None) if from_hub => Failure::NoModel,
        (403, None) if from_hub && message.is_empty() => Failure::NoModel,
        (404, None) if from_hub => Failure::NoFile { confirmed: false },
        (408 | 429 | 500..=599, code) if code != Some("EgressLimitReached") => {
            let limits = header(answer, "ratelimit").filter(|_| answer.status() == 429);
            let seconds = number(answer, "retry-after").or_else(|| until_reset(limits?));
            Failure::Interrupted {
                cause: answered(answer),
                retry_after: seconds.map(Duration::from_secs),
            }
        }
        _ => Failure::Final(answered(answer)),
    }
}

/// The seconds until every quota that is used up starts anew, from `"resolvers";r=0;t=55`. While
/// requests remain, `t` is only the end of the current window, and no reason to wait.
fn until_reset(limits: &str) -> Option<u64> {
    let wait = |limit: &str| {
        let field = |key| limit.split(';').find_map(|it| it.trim().strip_prefix(key)?.parse().ok());
        field("t=").filter(|_| field("r=") == Some(0))
    };
    limits.split(',').filter_map(wait).max()
}

fn answered(answer: &Response<Body>) -> String {
    let message = header(answer, "x-error-message").map(|message| format!(" ({message})"));
    format!("the server answers {}{}", answer.status(), message.unwrap_or_default())
}

/// A header's value, if it is printable ASCII.
fn header<'a>(answer: &'a Response<Body>, name: &str) -> Option<&'a str> {
    answer.headers().get(name)?.to_str().ok()
}

fn number(answer: &Response<Body>, name: &str) -> Option<u64> {
    header(answer, name)?.parse().ok()
}

fn web_address(text: &str) -> Option<Uri> {
    text.parse().ok().filter(|uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https")))
}

fn same_origin(a: &Uri, b: &Uri) -> bool {
    let origin = |uri: &Uri| {
        let secure = uri.scheme_str() == Some("https");
        let port = uri.port_u16().unwrap_or(if secure { 443 } else { 80 });
        (secure, uri.host().map(str::to_ascii_lowercase), port)
    };
    origin(a) == origin(b)
}

/// Where a `Location` header leads from `base`.
fn join(base: &Uri, location: &str) -> Option<Uri> {
    let (scheme, authority, path) = (base.scheme()?, base.authority()?, base.path());
    let has_scheme = location.split(['/', '?']).next()?.contains(':');
    web_address(&match location.as_bytes() {
        _ if has_scheme => location.to_owned(),
        [b'/', b'/', ..] => format!("{scheme}:{location}"),
        [b'/', ..] => format!("{scheme}://{authority}{location}"),
        [b'?', ..] => format!("{scheme}://{authority}{path}{location}"),
        _ => format!("{scheme}://{authority}{}/{location}", path.rsplit_once('/')?.0),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn locations_are_joined_and_origins_compared() {
        let base = web_address("https://hub.test/a/b?c").unwrap();
        for (location, address, same) in [
            ("/x?y=http://z", "https://hub.test/x?y=http://z", true),
            ("x", "https://hub.test/a/x", true),
            ("?x", "https://hub.test/a/b?x", true),
            ("https://HUB.test:443/x", "https://hub.test:443/x", true),
            ("//cdn.hub.test/x", "https://cdn.hub.test/x", false),
            ("http://hub.test/x", "http://hub.test/x", false),
            ("https://hub.test:8443/x", "https://hub.test:8443/x", false),
            ("https://hub.test@other.test/x", "https://hub.test@other.test/x", false),
        ] {
            let joined = join(&base, location).unwrap();
            assert_eq!(joined, address);
            assert_eq!(same_origin(&base, &joined), same, "{location}");
        }
        assert_eq!(join(&base, "ftp://hub.test/x"), None);
    }
}
