import pytest
import torch

from lrac_deploy.errors import InputError
from lrac_deploy.model.config import CodecConfig, read_config
from lrac_deploy.model.model import load_model
from lrac_deploy.train.generator import Generator
from lrac_deploy.train.teacher import Teacher


def test_a_wider_model_with_longer_kernels_starts_as_its_teacher(small_config):
    torch.manual_seed(0)
    narrow = read_config(small_config)
    wide = narrow.model_dump()
    for side, latent in ("encoder_params", "output_dimension"), ("decoder_params", "input_dimension"):
        wide[side] |= {"n_filters": [2 * n for n in wide[side]["n_filters"]], latent: 32}
        wide[side]["residual_kernel_sizes"] = [[[5, 3]]] * 4
    teacher, student = Generator(narrow).eval(), Generator(CodecConfig.model_validate(wide)).eval()
    Teacher(teacher, student)
    samples = torch.randn(1, 4800)
    torch.testing.assert_close(student.latent(samples)[..., :16], teacher.latent(samples))
    codes = teacher.encode(samples, 3)
    torch.testing.assert_close(student.decode(codes), teacher.decode(codes))


def test_track_1_guides_track_2_wherever_their_rates_meet():
    torch.manual_seed(0)
    one, two = Generator.from_model(load_model(1)), Generator(load_model(2).config).eval()
    inputs = 0.05 * torch.randn(1, 4800), torch.tensor([6])
    with Teacher(one, two).guiding(*inputs) as errors:
        guided, _ = two(*inputs)
    torch.testing.assert_close(guided, one(*inputs)[0])
    assert len(errors) == 8
    assert not torch.allclose(two(*inputs)[0], guided)
    with pytest.raises(InputError, match="wider than the model"):
        Teacher(two, one)
