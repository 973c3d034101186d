//! Tokens, and models that are not open to all.

use super::*;

/// The hub saw `expected` with every request, and its storage saw nothing.
#[track_caller]
fn assert_authorization(user: &User, expected: Option<&str>) {
    user.opens();
    let state = user.hub.state();
    assert!(state.log.iter().any(|asked| asked.at_storage));
    for asked in &state.log {
        assert_eq!(
            asked.authorization.as_deref(),
            expected.filter(|_| !asked.at_storage),
            "{asked:?}"
        );
    }
}

fn logged_in(variables: &[(&str, &str)], saved: &str) -> User {
    let user = User::with(variables);
    let folder = user.home.path().join(".cache/huggingface");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("token"), saved).unwrap();
    user
}

#[test]
fn the_token_goes_to_the_hub_alone() {
    assert_authorization(&User::new(), None);
    assert_authorization(&logged_in(&[], "\n"), None);
    assert_authorization(&logged_in(&[], "\u{feff}saved\r\n"), Some("Bearer saved"));
    assert_authorization(&logged_in(&[("HF_TOKEN", "given\r")], "saved"), Some("Bearer given"));
    let withheld = [("HF_TOKEN", "given"), ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")];
    assert_authorization(&logged_in(&withheld, "saved"), None);
}

#[test]
fn a_malformed_token_is_not_shown() {
    let message = logged_in(&[], "secret\nsecond").fails(&["token holds more than a token"]);
    assert!(!message.contains("secret"));
}

#[test]
fn a_renamed_model_is_followed_with_the_token() {
    let user = User::with(&[("HF_TOKEN", "given")]);
    user.fault(|asked, answer| {
        if let Some(rest) = asked.path.strip_prefix("/owner/name/") {
            *answer = Answer::new(307, b"").with("location", format!("/owner/new/{rest}"));
        }
    });
    assert_authorization(&user, Some("Bearer given"));
}

#[test]
fn a_mirror_that_redirects_to_another_hub_keeps_the_token() {
    let (mut user, mirror) = (User::with(&[("HF_TOKEN", "given")]), Mock::start(BTreeMap::new()));
    let hub = user.hub.address.clone();
    mirror.state().fault = Some(Box::new(move |asked, answer| {
        *answer = Answer::new(308, b"").with("location", format!("{hub}{}", asked.path));
    }));
    user.settings.endpoint = mirror.address;
    assert_authorization(&user, None);
}

#[test]
fn each_refusal_has_its_own_message() {
    let (code, message) = ("x-error-code", "x-error-message");
    for (token, status, name, value, words) in [
        ("", 401, code, "GatedRepo", ["is gated; ask for access at", "HF_TOKEN"]),
        ("given", 403, code, "GatedRepo", ["is gated", "your token has no access"]),
        ("", 401, message, "Invalid username or password.", ["no such public model", "private"]),
        ("given", 404, code, "RepoNotFound", ["no such public model", "private"]),
        ("", 404, code, "EntryNotFound", ["no such public model", "distilgpt2"]),
        (
            "given",
            401,
            message,
            "Invalid credentials in Authorization header",
            ["not accept", "renew"],
        ),
        ("", 403, message, "Access to this resource is disabled.", ["403", "is disabled"]),
    ] {
        let user = User::with(&[("HF_TOKEN", token)]);
        user.fault(move |_, answer| *answer = Answer::new(status, b"").with(name, value));
        user.fails(&words);
        let requests = match (value, status, token) {
            // A repository without a config might hold an adapter, or a model in a subfolder.
            ("EntryNotFound", ..) => 3,
            // A model might need no token.
            (_, 401, "given") => 2,
            _ => 1,
        };
        assert_eq!(user.hub.state().log.len(), requests, "{value}");
    }
}

#[test]
fn an_expired_token_is_left_out_for_a_public_model_and_blamed_for_any_other() {
    let user = logged_in(&[], "expired");
    user.fault(|asked, answer| {
        if asked.authorization.is_some() {
            *answer = Answer::new(401, b"");
        }
    });
    user.opens();
    let with_token = user.hub.state().log.iter().filter(|it| it.authorization.is_some()).count();
    assert_eq!(with_token, 1);

    for code in ["RepoNotFound", "GatedRepo"] {
        let user = logged_in(&[], "expired");
        user.fault(move |_, answer| *answer = Answer::new(401, b"").with("x-error-code", code));
        user.fails(&["does not accept your token", "hf auth login"]);
    }
}

#[test]
fn a_refusal_by_the_storage_does_not_make_the_file_absent() {
    let user = User::new();
    user.spoil(WEIGHTS, 1, |answer| *answer = Answer::new(404, b""));
    user.fails(&["model.safetensors cannot be downloaded", "404"]);
    assert!(!user.repository().folder.join(".no_exist").join(COMMIT).join(WEIGHTS).exists());
}

#[test]
fn settings_that_rule_out_a_download() {
    let mut user = User::with(&[("HF_HUB_OFFLINE", "1")]);
    user.fails(&["owner/name is not in", "HF_HUB_OFFLINE forbids"]);
    assert!(user.hub.state().log.is_empty());
    user.settings.offline = None;
    user.settings.cache = user.home.path().join("file");
    fs::write(&user.settings.cache, "").unwrap();
    user.fails(&["cannot download modules.json of owner/name into", "file"]);
    user.settings.endpoint = "hub.test".into();
    user.fails(&["HF_ENDPOINT is \"hub.test\""]);
}
