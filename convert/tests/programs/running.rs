//! The library's one way to run a network: its types of input and output, and its errors.

use attnscope_convert::graph::{Graph, Kind, of};
use attnscope_model::internal::format::Detail;
use attnscope_model::program::{Network, Values, ValuesMut};
use attnscope_model::{Error, ImageError};

use crate::networks::{CHANNELS, FRAMES, classifier};
use crate::support::{Net, changed, in_floats, in_integers, samples};

/// Looks up three ids in a table of seven rows, and keeps the rows whose flags are set.
fn look_up() -> Graph {
    let mut net = Net::new(1);
    let (ids, flags) = (net.input_of(&[3], Kind::Integer), net.input_of(&[3], Kind::Bool));
    let table = net.graph.floats(&[7, 1], |row| row as f32 * 0.5).unwrap();
    let rows = net.graph.gather(table, ids, 0).unwrap();
    let rows = net.reshape(rows, &[3]);
    let outputs = [net.of(of(flags).choose(rows, -1.0)), net.of(of(ids) + 10.0)];
    net.finish(&outputs)
}

#[test]
fn each_input_and_output_may_have_its_own_slice_and_type() {
    let graph = look_up();
    for converted in [in_floats(&graph), in_integers(&graph, samples(&graph, 200, 1)).unwrap()] {
        let network = converted.network.network();
        let (mut buffer, mut rows, mut sums) = (vec![0.0; network.words()], [0.0; 3], [0; 3]);
        let mut run = |ids: &[i32]| {
            let (inputs, outputs) = (
                [Values::I32(ids), Values::Bool(&[true, false, true])],
                &mut [ValuesMut::F32(&mut rows), ValuesMut::I32(&mut sums)],
            );
            network.run(&inputs, outputs, &mut buffer, &mut ())
        };
        assert!(matches!(run(&[1, 7, 2]), Err(Error::Id { id: 7, .. })));
        assert_eq!(run(&[1, 2]), Err(Error::Input { found: 2, needed: 3 }));
        assert_eq!(run(&[6, 2, 1]), Ok(()));
        assert_eq!((rows, sums), ([3.0, -1.0, 0.5], [16, 12, 11]));

        let mut joined = [0.0; 6];
        network.run(&[6.0, 2.0, 1.0, 1.0, 0.0, 1.0], &mut joined, &mut buffer, &mut ()).unwrap();
        assert_eq!(joined, [3.0, -1.0, 0.5, 16.0, 12.0, 11.0]);
        let fraction =
            network.run(&[6.0, 2.5, 1.0, 1.0, 0.0, 1.0], &mut joined, &mut buffer, &mut ());
        assert_eq!(fraction, Err(Error::InputNotWhole(1)));
    }
}

#[test]
fn a_chip_with_no_floats_gives_and_takes_integers() {
    let graph = classifier(1, true);
    let converted = in_integers(&graph, samples(&graph, 48, 1)).unwrap();
    let (network, sample) = (converted.network.network(), samples(&graph, 1, 5).remove(0));
    let (input, output) = (network.inputs().next().unwrap(), network.outputs().next().unwrap());
    let count =
        |(at, value): (usize, &f32)| (value / 2_f32.powi(input.exponent(at))).round() as i32;
    let (counts, mut scores) =
        (Vec::from_iter(sample[0].to_floats().iter().enumerate().map(count)), [0; 4]);
    network.run(&counts, &mut scores, &mut vec![0.0; network.words()], &mut ()).unwrap();
    let floats = converted.network.run(&sample, &mut ()).unwrap().outputs.remove(0);
    assert_eq!(
        scores.map(|score| score as f32 * 2_f32.powi(output.exponent(0))),
        *floats.to_floats()
    );
}

#[test]
fn an_input_that_is_out_of_range_is_an_error_with_the_outputs_written() {
    let graph = classifier(1, true);
    let converted = in_integers(&graph, samples(&graph, 48, 1)).unwrap();
    let (network, mut scores) = (converted.network.network(), [f32::NAN; 4]);
    let mut run = |value| {
        let sample =
            changed(samples(&graph, 1, 5), |at, x| if at == 11 { value } else { x }).remove(0);
        network.run(&sample[0].to_floats(), &mut scores, &mut vec![0.0; network.words()], &mut ())
    };
    assert_eq!(run(f32::INFINITY), Err(Error::InputNotFinite(11)));
    assert_eq!(run(-100.0), Err(Error::InputOutOfRange(0)));
    assert!(scores.iter().all(|score| score.is_finite()));
}

#[test]
fn wrong_lengths_and_missing_operators_are_refused() {
    let converted = in_floats(&classifier(1, true));
    let (network, window) = (converted.network.network(), [0.0; FRAMES * CHANNELS]);
    let (needed, mut buffer) = (network.words(), vec![0.0; network.words()]);
    assert_eq!(
        network.run(&window, &mut [0.0; 5], &mut buffer, &mut ()),
        Err(Error::Output { found: 5, needed: 4 })
    );
    assert_eq!(
        network.run(&window, &mut [0.0; 4], &mut buffer[1..], &mut ()),
        Err(Error::Arena { found: needed - 1, needed })
    );

    let operators = converted.network.operators(Detail::Outputs);
    let lean = Network::parse_with(network.bytes(), &operators).unwrap();
    assert_eq!(lean.run(&window, &mut [0.0; 4], &mut buffer, &mut ()), Ok(()));
    assert_eq!(
        Network::parse_with(network.bytes(), &operators[1..]).unwrap_err(),
        ImageError::NotLinked(operators[0].code())
    );
}
