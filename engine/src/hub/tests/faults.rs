//! A hub or a network that misbehaves.

use super::*;
use crate::hub::test_clock::Instant;

const ALWAYS: usize = usize::MAX;
/// The timeout against a mock that stalls. If a busy machine misses it, there is only another try.
const BRIEF: Duration = Duration::from_millis(200);

#[track_caller]
fn assert_not_cached(user: &User, file: &str) {
    assert!(!user.blob(file).exists() && !user.cached(file).exists());
    assert!(user.repository().snapshot().is_none());
}

#[test]
fn an_error_page_is_retried_and_never_cached() {
    for (file, status) in [(CONFIG, 429), (WEIGHTS, 429), (WEIGHTS, 503), (WEIGHTS, 200)] {
        let user = User::new();
        let page =
            move |answer: &mut Answer| *answer = Answer::new(status, b"<html>Slow down</html>");
        user.spoil(file, ALWAYS, page);
        user.fails(&[
            file,
            if status == 200 { "offers 22 bytes" } else { "answers" },
            "no progress",
        ]);
        assert_not_cached(&user, file);
        user.spoil(file, 2, page);
        user.opens();
    }
}

#[test]
fn a_long_rate_limit_is_reported_at_once() {
    for (name, value) in [("retry-after", "5500"), ("ratelimit", "\"resolvers\";r=0;t=5500")] {
        let user = User::new();
        user.fault(move |_, answer| *answer = Answer::new(429, b"").with(name, value));
        user.fails(&["429 Too Many Requests", "try again in 5500 s"]);
        assert_eq!(user.hub.state().log.len(), 1);
    }
}

#[test]
fn a_quota_that_is_not_used_up_is_not_waited_for() {
    let user = User::new();
    user.spoil(CONFIG, 1, |answer| {
        let limits = "\"resolvers\";r=2999;t=5500, \"burst\";r=0;t=1";
        *answer = Answer::new(429, b"").with("ratelimit", limits);
    });
    user.opens();
}

#[test]
fn a_short_rate_limit_is_waited_out() {
    let (user, start) = (User::new(), Instant::now());
    user.spoil(CONFIG, 1, |answer| *answer = Answer::new(429, b"").with("retry-after", 100));
    user.opens();
    assert_eq!(start.elapsed().as_secs(), 100);
}

#[test]
fn a_body_that_is_cut_is_resumed() {
    for has_length in [true, false] {
        let user = User::new();
        user.spoil(WEIGHTS, 2, move |answer| {
            answer.body.truncate(70_000);
            answer.headers.retain(|name, _| has_length || *name != "content-length");
        });
        user.opens();
        assert_eq!(user.fetches(WEIGHTS), [0, 70_000, 140_000]);
    }
}

#[test]
fn a_body_that_stalls_is_resumed() {
    let mut user = User::new();
    user.settings.download_timeout = BRIEF;
    user.spoil(WEIGHTS, ALWAYS, |answer| {
        answer.body.truncate(70_000);
        answer.stalls = true;
    });
    user.opens();
}

#[test]
fn any_number_of_breaks_is_borne_while_the_file_grows() {
    let user = User::new();
    // The pauses alone outlast the patience.
    user.spoil(WEIGHTS, ALWAYS, |answer| answer.body.truncate(1500));
    user.opens();
    assert_eq!(user.fetches(WEIGHTS).len(), 134);
}

#[test]
fn a_stalled_file_is_given_up_and_the_next_run_resumes_it() {
    let mut user = User::new();
    user.settings.download_timeout = BRIEF;
    user.spoil(WEIGHTS, ALWAYS, |answer| {
        answer.body.truncate(if answer.status == 200 { 5000 } else { 0 });
        answer.stalls = true;
    });
    user.fails(&["model.safetensors", "after 5000 bytes", "no progress"]);
    assert_not_cached(&user, WEIGHTS);
    user.hub.state().fault = None;
    user.settings.download_timeout = user.settings.patience;
    user.opens();
    assert_eq!(user.fetches(WEIGHTS).last(), Some(&5000));
}

#[test]
fn a_server_that_cannot_resume_starts_over_but_not_for_ever() {
    for (mut cuts, opens) in [(2, true), (ALWAYS, false)] {
        let user = User::new();
        user.fault(move |asked, answer| {
            if asked.at_storage {
                *answer = Answer::new(200, &weights(0));
                answer.body.truncate(if cuts > 0 { 9000 } else { usize::MAX });
                cuts = cuts.saturating_sub(1);
            }
        });
        if opens {
            user.opens();
        } else {
            user.fails(&["after 9000 bytes", "no progress"]);
        }
    }
}

#[test]
fn wrong_bytes_are_fetched_once_more_and_never_cached() {
    for file in [CONFIG, WEIGHTS] {
        let user = User::new();
        user.spoil(file, 3, |answer| answer.body[20] ^= 1);
        user.fails(&[file, "size and hash"]);
        assert_not_cached(&user, file);
        user.opens();
    }
}

#[test]
fn a_body_that_runs_past_its_size_is_refused() {
    let user = User::new();
    user.spoil(WEIGHTS, ALWAYS, |answer| {
        answer.headers.remove("content-length");
        answer.body.insert(0, 0);
        answer.stalls = true;
    });
    user.fails(&["size and hash"]);
    assert_not_cached(&user, WEIGHTS);
}

#[test]
fn a_damaged_partial_file_is_discarded() {
    for (file, length) in [(WEIGHTS, 100), (WEIGHTS, 300_000), (CONFIG, 5), (CONFIG, 500)] {
        let user = User::new();
        fs::create_dir_all(user.repository().folder.join("blobs")).unwrap();
        fs::write(user.blob(file).with_extension("incomplete"), vec![7; length]).unwrap();
        user.opens();
    }
}

#[test]
fn a_hub_that_hangs_up_or_says_nothing() {
    let mut user = User::new();
    user.fault(|_, answer| *answer = Answer::default());
    user.fails(&["owner/name is not cached", "cannot be reached", "--model builtin"]);
    assert_eq!(user.hub.state().log.len(), 3);
    user.settings.etag_timeout = BRIEF;
    user.fault(|_, answer| *answer = Answer { stalls: true, ..Answer::default() });
    user.fails(&["cannot be reached", "timed out"]);
}

#[test]
fn an_answer_that_is_not_the_hubs_is_refused() {
    let user = User::new();
    user.fault(|_, answer| *answer = Answer::new(200, b"<html>Sign in</html>"));
    user.fails(&["not the hub's"]);
    for name in ["x-linked-etag", "x-repo-commit"] {
        user.fault(move |_, answer| drop(answer.headers.insert(name, "../../outside".into())));
        user.fails(&["no valid"]);
    }
    user.fault(|asked, answer| *answer = Answer::new(307, b"").with("location", &asked.path));
    user.fails(&["redirects more than"]);
    assert!(!user.settings.cache.exists());
}
