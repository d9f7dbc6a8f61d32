"""The papers' equations against cases worked out by hand or in NumPy, and their shapes."""

import math

import numpy as np
import pytest
import torch
from torch import nn

from stages.models.networks.attention import MapAttention, SpatialAttention
from stages.models.networks.backbones import BACKBONES
from stages.models.networks.complementary import JointUnit
from stages.models.networks.config import NetworkConfig
from stages.models.networks.inputs import example_inputs
from stages.models.networks.methods import build_network
from stages.models.networks.network import MARGIN_SCALE, cross_entropy, pool
from stages.training.recipe import make_recipe

LABELS = torch.tensor([0, 1, 2, 1])


@pytest.fixture(autouse=True)
def _seeded_on_one_thread():
    torch.manual_seed(0)
    torch.set_num_threads(1)


def sigmoid(values):
    return 1 / (1 + np.exp(-values))


def array(tensor):
    return tensor.detach().double().numpy()


def small(method, **options):
    return build_network(make_recipe(method, size="small", options=options).config, 3)


def inputs_of(network, count=4):
    return [torch.from_numpy(one) for one in example_inputs(network.config, count)]


def softmax_loss(logits):
    logits = array(logits)
    return np.mean(np.log(np.exp(logits).sum(1)) - logits[np.arange(4), LABELS])


def lstm_by_hand(lstm, steps, suffix=""):
    """The textbook recurrence over one sequence; returns the state after each step."""
    names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    from_input, from_state, *biases = (array(getattr(lstm, f"{n}_l0{suffix}")) for n in names)
    state = cell = np.zeros(lstm.hidden_size)
    states = []
    for step in steps:
        keep, forget, new, show = np.split(from_input @ step + from_state @ state + sum(biases), 4)
        cell = sigmoid(forget) * cell + sigmoid(keep) * np.tanh(new)
        state = sigmoid(show) * np.tanh(cell)
        states.append(state)
    return np.array(states)


def test_equation_1_joins_the_streams_colour_first():
    network = small("attention").eval()
    rgb, depth = inputs_of(network)
    (joined,) = network.encode([rgb, depth])
    assert torch.equal(joined[:, :64], network.trunk("rgb")(rgb)[-1])
    assert torch.equal(joined[:, 64:], network.trunk("depth")(depth)[-1])


@pytest.mark.parametrize(
    "options, gate",
    [
        ({}, sigmoid),
        ({"gate": "softmax"}, lambda theta: np.exp(theta) / np.exp(theta).sum()),
        ({"map_tanh": True}, lambda theta: sigmoid(np.tanh(theta))),
    ],
)
def test_equations_2_and_3_over_positions(options, gate):
    attention, maps = MapAttention(NetworkConfig(**options), 3, 4), torch.randn(1, 3, 2, 2)
    nn.init.normal_(attention.dense.bias)
    row_by_row = [array(maps)[0, :, y, x] for y in range(2) for x in range(2)]
    last = lstm_by_hand(attention.lstm, row_by_row)[-1]
    theta = array(attention.dense.weight) @ last + array(attention.dense.bias)
    assert array(attention(maps)).ravel() == pytest.approx(gate(theta), abs=1e-6)


def test_equations_2_and_3_over_maps_as_the_text_has_it():
    attention, maps = MapAttention(NetworkConfig(lstm_steps="maps"), 3, 4), torch.randn(1, 3, 2, 2)
    states = lstm_by_hand(attention.lstm, array(maps).reshape(3, 4))
    expected = sigmoid(states @ array(attention.dense.weight)[0])
    assert array(attention(maps)).ravel() == pytest.approx(expected, abs=1e-6)


def test_a_blstm_reads_the_whole_sequence_both_ways():
    attention, maps = MapAttention(NetworkConfig(bidirectional=True), 3, 4), torch.randn(1, 3, 2, 2)
    steps = array(maps).reshape(3, 4).T
    forth = lstm_by_hand(attention.lstm, steps)[-1]
    back = lstm_by_hand(attention.lstm, steps[::-1], "_reverse")[-1]
    expected = sigmoid(array(attention.dense.weight) @ np.concatenate([forth, back]))
    assert array(attention(maps)).ravel() == pytest.approx(expected, abs=1e-6)


def test_equations_4_to_7_by_hand():
    network = small("attention")
    network.map_attention = MapAttention(NetworkConfig(map_attention="dense"), 2, 4)
    network.spatial_attention = SpatialAttention(NetworkConfig(), 4)
    with torch.no_grad():
        network.map_attention.dense.weight.zero_()
        network.map_attention.dense.bias.copy_(torch.tensor([0, math.log(3)]))  # 1/2 and 3/4
        network.spatial_attention.layer.weight.copy_(torch.tensor([2.0, -1]).reshape(1, 2, 1, 1))
    maps = torch.tensor([[[[2.0, 0], [8, 4]], [[4, 0], [0, 8]]]])
    after_equation_4 = np.array([[[1, 0], [4, 2]], [[3, 0], [0, 6]]])
    # The means are 2, 0, 2, 4 and the maxima 3, 0, 4, 6; theta is twice the one less the other.
    weights = sigmoid(np.array([[1.0, 0], [0, 2]]))
    by_map, spatial = network.attend(maps)
    assert array(spatial)[0, 0] == pytest.approx(weights)
    assert array(by_map * maps)[0] == pytest.approx(after_equation_4)
    network.head, network.classifier = nn.Flatten(), nn.Identity()
    attended = network.decide([maps]).channels["embedding"]
    assert array(attended)[0] == pytest.approx((after_equation_4 * weights).ravel())


def test_the_codes_dense_spatial_gate_is_a_softmax_of_the_maxima():
    attention = SpatialAttention(NetworkConfig(spatial_attention="dense-max"), 4)
    with torch.no_grad():
        attention.layer[1].weight.copy_(torch.eye(4))
        attention.layer[1].bias.zero_()
    maps = torch.tensor([[[[1.0, 2], [1, 1]], [[1, 1], [3, 4]]]]).log()
    assert array(attention(maps)).ravel() == pytest.approx([0.1, 0.2, 0.3, 0.4])


def shapes_in(network, names):
    """What each named layer takes and gives for one capture, worked out with no arithmetic."""
    found = {}
    for name in names:

        def note(_, given, made, name=name):
            made = made[0] if isinstance(made, tuple) else made
            found[name] = tuple(given[0].shape[1:]), tuple(made.shape[1:])

        network.get_submodule(name).register_forward_hook(note)
    return found, network.eval()([one.to("meta") for one in inputs_of(network, 1)])


def test_the_shapes_and_settings_of_table_2():
    recipe = make_recipe("attention")
    with torch.device("meta"):
        network = build_network(recipe.config, 106)
    expected = {
        "map_attention": ((1024, 7, 7), (1024, 1, 1)),
        "map_attention.lstm": ((49, 1024), (49, 1024)),
        "map_attention.dense": ((1024,), (1024,)),
        "spatial_attention": ((1024, 7, 7), (1, 7, 7)),
        "classifier": ((512,), (106,)),
    }
    assert shapes_in(network, expected)[0] == expected
    assert [network.trunk(name).shapes[-1] for name in ("rgb", "depth")] == [(512, 7, 7)] * 2
    assert network.trunk("rgb") is not network.trunk("depth")
    assert network.spatial_attention.layer.kernel_size == (1, 1)
    dense = [layer.weight.shape for layer in network.head if isinstance(layer, nn.Linear)]
    assert dense == [(2048, 50176), (1024, 2048), (512, 1024)]
    assert [layer.p for layer in network.head if isinstance(layer, nn.Dropout)] == [0.5] * 3
    schedule = recipe.schedule
    assert (schedule.optimiser, schedule.batch_size) == ("adam", 20)
    rates = [schedule.rate_at(step, samples=200) for step in (0, 9, 10, 20)]
    assert rates == pytest.approx([1e-5, 1e-5, 9e-6, 8.1e-6])


def test_the_authors_code_preset():
    recipe = make_recipe("attention", "authors-code")
    with torch.device("meta"):
        network = build_network(recipe.config, 52)
    assert network.spatial_attention.layer.kernel_size == (7, 7)
    assert [one.out_features for one in network.head if isinstance(one, nn.Linear)] == [1024] * 2
    assert (recipe.config.map_tanh, recipe.config.dropout) == (True, 0)
    assert (recipe.config.normalise, recipe.augmentation.factor) == ("unit", 5)


def test_the_shapes_and_settings_of_the_complementary_network():
    recipe = make_recipe("complementary")
    with torch.device("meta"):
        network = build_network(recipe.config, 330)
    expected = {"joint.colour_own": ((1024,), (512,)), "joint.classifier": ((1536,), (330,))}
    found, output = shapes_in(network, expected)
    assert found == expected
    assert network.trunk("depth").shapes == [(576, 16, 16), (576, 16, 16), (1024, 8, 8)]
    assert {name: one.shape[1] for name, one in output.channels.items()} == {
        "rgb": 1024,
        "depth": 1024,
    }
    schedule = recipe.schedule
    assert (schedule.optimiser, schedule.batch_size, schedule.weight_decay) == ("sgd", 32, 2e-4)
    rates = [schedule.rate_at(step, samples=10**6) for step in (0, 5999, 6000, 12000)]
    assert rates == pytest.approx([0.045, 0.045, 0.0405, 0.03645])


@pytest.mark.parametrize("backbone", ["alexnet", "vgg16"])
def test_classic_backbones_join_at_fc6(backbone):
    config = make_recipe("complementary", options={"backbone": backbone}).config
    with torch.device("meta"):
        assert build_network(config, 5).trunk("rgb").shapes[-1] == (4096, 1, 1)


def test_pooling_is_googlenets():
    maps = torch.randn(1, 1, 14, 14)
    assert pool(maps, 14)[0, 0, 1, 3] == pytest.approx(
        float(maps[0, 0, 3:8, 9:14].mean()), abs=1e-6
    )


def test_fc1536_is_two_own_parts_and_the_average_of_two_more():
    unit = JointUnit(NetworkConfig(features=2), 3).eval()
    weights = {"colour_own": (1, 0), "colour_shared": (0, 1), "depth_shared": (1, 1)}
    with torch.no_grad():
        for name, row in (weights | {"depth_own": (2, 0)}).items():
            getattr(unit, name)[0].weight.copy_(torch.tensor([row]))
    joined = unit.join(torch.tensor([[1.0, 2]]), torch.tensor([[3.0, 5]]))
    assert array(joined)[0] == pytest.approx([1, (2 + 8) / 2, 6], rel=1e-4)


def test_complementary_equation_1_sums_each_streams_losses_and_the_joint_one():
    network = small("complementary")
    output = network(inputs_of(network))
    losses = {name: softmax_loss(logits) for name, logits in output.logits.items()}
    expected = losses.pop("loss4")
    for stream in ("rgb", "depth"):
        first, second, third = (losses.pop(f"{stream}_loss{number}") for number in (1, 2, 3))
        expected += 0.3 * (first + second) + third
    assert not losses
    assert network.loss(output, LABELS).item() == pytest.approx(expected, rel=1e-5)


def test_common_equation_2_is_one_network_on_both_modalities():
    network = small("common").eval()
    rgb, depth = inputs_of(network)
    output, swapped = network([rgb, depth]), network([depth, rgb])
    assert torch.allclose(output.channels["rgb"], swapped.channels["depth"], atol=1e-6)
    first, second, _ = network.trunk("shared")(depth)
    features = [
        network.branches["loss1"](pool(first, 14)),
        network.branches["loss2"](pool(second, 7)),
    ]
    assert torch.allclose(
        output.channels["depth"], torch.cat([f for f, _ in features], 1), atol=1e-6
    )
    assert len(output.logits) == 6
    expected = sum(map(softmax_loss, output.logits.values()))
    assert network.loss(output, LABELS).item() == pytest.approx(expected, rel=1e-5)


def test_equation_3_the_joint_loss_alone_reaches_both_streams():
    network = small("complementary")
    cross_entropy(network(inputs_of(network)).logits["loss4"], LABELS, 0).backward()
    for stream in ("rgb", "depth"):
        assert all(one.grad.abs().sum() > 0 for one in network.trunk(stream).parameters())
        assert network.branches[f"{stream}_loss3"].classifier.weight.grad is None


@pytest.mark.parametrize("stream, part", [("rgb", "colour"), ("depth", "depth")])
def test_equation_3_fc1024s_gradient_is_the_sum_of_three(stream, part):
    network = small("complementary")
    readers = [
        network.branches[f"{stream}_loss3"].classifier,
        *(getattr(network.joint, f"{part}_{kind}")[0] for kind in ("own", "shared")),
    ]
    made = {}
    for reader in readers:
        reader.register_forward_hook(lambda layer, _, result: made.update({layer: result}))
    output = network(inputs_of(network))
    features = output.channels[stream]
    whole, *at_readers = torch.autograd.grad(
        network.loss(output, LABELS), [features, *made.values()]
    )
    terms = [array(one) @ array(layer.weight) for one, layer in zip(at_readers, made, strict=True)]
    assert len(terms) == 3
    assert all(np.abs(term).sum() > 0 for term in terms)
    assert array(whole) == pytest.approx(sum(terms) * (array(features) > 0), abs=1e-6)


def test_separate_streams_never_meet():
    network = small("complementary", fusion="separate")
    logits = network(inputs_of(network)).logits
    assert "loss4" not in logits
    sum(one.sum() for name, one in logits.items() if name.startswith("rgb")).backward()
    assert all(one.grad is None for one in network.trunk("depth").parameters())


def test_the_margin_widens_the_true_classs_angle():
    logits = MARGIN_SCALE * torch.tensor([[math.cos(1.0), math.cos(1.2)]])
    expected = math.log1p(math.exp(MARGIN_SCALE * (math.cos(1.2) - math.cos(1.5))))
    assert cross_entropy(logits, torch.tensor([0]), 0.5).item() == pytest.approx(expected, rel=1e-4)


def takes_a_step(network, count=4):
    """Every parameter gets a finite gradient, and a step against it changes the loss."""
    inputs, labels = inputs_of(network, count), LABELS[:count]
    output = network(inputs)
    assert output.channels.keys() <= network.config.channels.keys()
    network.loss(output, labels).backward()
    assert all(one.grad is not None and one.grad.sum().isfinite() for one in network.parameters())
    firsts = [next(trunk.parameters()) for trunk in network.trunks.values()]
    before = [one.detach().clone() for one in firsts]
    torch.optim.SGD(network.parameters(), 0.01).step()
    assert not any(map(torch.equal, before, firsts))


@pytest.mark.parametrize("backbone", BACKBONES)
@pytest.mark.parametrize("method", ["attention", "complementary", "common"])
def test_any_method_takes_any_backbone(method, backbone):
    takes_a_step(small(method, backbone=backbone))


@pytest.mark.parametrize(
    "method, options",
    [
        *(("attention", {"modality": name}) for name in ("rgb", "depth")),
        *(("attention", {"lstm_layers": count}) for count in (2, 3)),
        ("attention", {"map_attention": "none", "spatial_attention": "none"}),
        ("attention", {"map_attention": "dense", "spatial_attention": "dense"}),
        ("attention", {"siamese": True, "margin": 0.3, "bidirectional": True}),
        ("complementary", {"fusion": "four-channel"}),
        ("complementary", {"modality": "rgb", "margin": 0.3}),
        ("common", {"margin": 0.3}),
    ],
)
def test_each_variant_trains(method, options):
    takes_a_step(small(method, **options))


@pytest.mark.parametrize("method", ["attention", "complementary", "common"])
def test_each_full_size_network_takes_a_training_step(method):
    takes_a_step(build_network(make_recipe(method).config, 3), count=2)
