//! The recording format.

use attnscope_wire::recording::{HEADER, Record, RecordingError, Records};

const RECORDS: [Record<'_>; 3] = [
    Record { millis: 0, bytes: b"first" },
    Record { millis: 70_000, bytes: b"" },
    Record { millis: 70_001, bytes: b"\0second\0" },
];

fn file() -> Vec<u8> {
    let records = RECORDS.iter().flat_map(|one| [&one.prefix().unwrap()[..], one.bytes].concat());
    HEADER.into_iter().chain(records).collect()
}

#[test]
fn records_come_back() {
    assert_eq!(Records::new(&file()).unwrap().collect::<Vec<_>>(), RECORDS);
}

#[test]
fn a_file_cut_anywhere_reads_up_to_the_cut() {
    let file = file();
    for cut in 0..=file.len() {
        let records: Vec<_> = Records::new(&file[..cut]).unwrap().collect();
        let bytes: Vec<_> = records.iter().flat_map(|one| one.bytes).copied().collect();
        // The two stretches of line bytes lie at 16..21 and 33..41.
        let expected = [&file[16..cut.clamp(16, 21)], &file[33..cut.max(33)]].concat();
        assert_eq!(bytes, expected, "cut at {cut}");
        let hang_ups = records.iter().filter(|one| one.bytes.is_empty()).count();
        assert_eq!(hang_ups, usize::from(cut >= 27), "cut at {cut}");
    }
}

#[test]
fn a_newer_version_is_refused_by_number() {
    let mut file = file();
    file[8] = 2;
    assert_eq!(Records::new(&file).unwrap_err(), RecordingError::Version(2));
}
