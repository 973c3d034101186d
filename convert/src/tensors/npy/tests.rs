use super::*;

fn header(python: &str) -> Result<Header> {
    let length = u16::try_from(python.len()).unwrap().to_le_bytes();
    Header::read(&mut &[MAGIC, &[1, 0], &length, python.as_bytes()].concat()[..])
}

fn array(descr: &str, shape: &[usize]) -> Header {
    Header { descr: descr.into(), shape: shape.into(), fortran_order: false }
}

#[test]
fn a_header_may_have_any_order_quotes_and_spaces() {
    for (python, shape) in [
        ("{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }   \n", &[2, 3][..]),
        ("{\"shape\":(7,),\"fortran_order\":False,\"descr\":\"<f4\"}", &[7]),
        ("{ 'fortran_order' : False , 'descr' : '<f4' , 'shape' : ( ) }", &[]),
    ] {
        assert_eq!(header(python).unwrap(), array("<f4", shape), "{python}");
    }
}

#[test]
fn any_other_header_is_refused() {
    for python in [
        "{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (2,), }",
        "{'descr': '<f4', 'shape': (2,), }",
        "{'descr': '<f4', 'fortran_order': False, 'shape': (-2,), }",
        "{'descr': '<f4', 'fortran_order': False, 'shape': (1 2), }",
        "{'descr': '<f4', 'fortran_order': False, 'shape': (99999999999999999999999,), }",
        &"{".repeat(60_000),
    ] {
        assert!(header(python).unwrap_err().to_string().contains("its header is damaged"));
    }
}

#[test]
fn integers_of_each_size_sign_and_byte_order_are_read() {
    let bytes = [0xfe, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff];
    for (descr, expected) in [
        ("|i1", -2),
        ("|u1", 0xfe),
        ("<i2", -2),
        (">i2", -257),
        ("<u2", 0xfffe),
        ("<i4", -2),
        (">u4", 0xfeff_ffff),
        ("<i8", -2),
    ] {
        assert_eq!(array(descr, &[]).kind(), Kind::Integer);
        assert_eq!(array(descr, &[]).integers(&mut &bytes[..]).unwrap(), [expected], "{descr}");
    }
    let error = array("<u8", &[]).integers(&mut &bytes[..]).unwrap_err();
    assert_eq!(error.to_string(), "18446744073709551614 is too large for an int64");
}

#[test]
fn booleans_in_fortrans_order_come_row_by_row() {
    let mask = Header { fortran_order: true, ..array("|b1", &[2, 3]) };
    assert_eq!(mask.kind(), Kind::Boolean);
    assert_eq!(mask.integers(&mut &[1, 0, 1, 0, 0, 1][..]).unwrap(), [1, 1, 0, 0, 0, 1]);
}

#[test]
fn a_shape_that_the_file_cannot_fill_is_refused() {
    let error = |shape| array("<f4", shape).floats(&mut &[0; 8][..]).unwrap_err().to_string();
    assert_eq!(error(&[1 << 30]), "it is cut short");
    assert!(error(&[usize::MAX, 2]).contains("too large"));
}
