import itertools

import numpy as np
import pytest

from srl.core.errors import UserError
from srl.core.geometry import build_network, valid_fields, valid_strides


def table(network):
    return [(layer.nodes, layer.field, layer.outputs) for layer in network.layers]


def test_automatic_networks_are_the_thesis_tables():
    small, large = build_network((20, 20, 1)), build_network((80, 80, 1))
    assert table(small) == [((6, 6), (10, 10), 32), ((1, 1), (6, 6), 64)]
    assert table(large) == [((14, 14), (15, 15), 32), ((5, 5), (6, 6), 32), ((1, 1), (5, 5), 64)]
    assert table(small) == table(build_network((20, 20, 1), "table5"))
    assert table(large) == table(build_network((80, 80, 1), "table6"))
    assert large.receptive_fields == [(15, 15), (40, 40), (80, 80)]


def test_any_frame_gets_a_small_network_whose_top_sees_it_all():
    sizes = [1, 2, 7, 12, 13, 15, 16, 19, 20, 21, 37, 80, 84, 97, 129, 160, 210, 601]
    for shape in itertools.product(sizes, sizes, [1, 3]):
        network = build_network(shape)
        assert network.receptive_fields[-1] == shape[:2]
        assert network.layers[-1].nodes == (1, 1)
        assert max(layer.patch_size for layer in network.layers) <= 1152


def test_valid_fields_and_strides_are_those_that_cover_every_cell():
    for size in range(1, 20):
        for field, stride in itertools.product(range(1, size), range(1, size + 1)):
            covered = np.zeros(size, bool)
            for start in range(0, size - field + 1, stride):
                covered[start : start + field] = True
            assert (stride in valid_strides(size, field)) == covered.all()
            assert (field in valid_fields(size, stride)) == covered.all()


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ([{"field": 15, "stride": 4}], "Layer 1: .* 1 of 80 pixels uncovered. Strides that fit: 1, 5, 13\\."),
        ([{"field": [15, 20], "stride": [5, 7]}], "4 of 80 pixels across"),
        ([{"field": 15, "stride": 5}, {"field": 15}], "Layer 2: a field of 15 exceeds the 14 nodes"),
        ([{"field": 1, "outputs": 3}], "at most 2 outputs"),
        ([{"feild": 3}], "Choices: field"),
        ([{"field": 2.5}], "Layer 1's field"),
        ([], "encoder.layers"),
        ([3], "encoder.layers"),
        ("table9", "table5"),
    ],
)
def test_bad_layers_are_explained(layers, message):
    with pytest.raises(UserError, match=message):
        build_network((80, 80, 1), layers)


def test_the_memory_estimate_stops_growing():
    network = build_network((80, 80, 1))
    assert network.memory_bytes(100) < network.memory_bytes(10**5) == network.memory_bytes(10**8) < 2e9
