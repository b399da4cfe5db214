# The hyperparameters of the LRAC 2025 Track 1 baseline (arXiv 2510.00264), in ESPnet's format.
codec: lrac
codec_conf:
  sampling_rate: 24000
  encoder_params:
    input_channels: 1
    enable_output_layer: false
    output_dimension: 160
    n_filters: [8, 16, 32, 64, 160]
    strides: [3, 4, 4, 5]
    activation: ELU
    activation_params:
      alpha: 1.0
    norm: weight_norm
    input_kernel_size: 7
    output_kernel_size: 7
    input_layer_causal: true
    output_layer_causal: true
    downsampling_kernel_sizes: [6, 8, 8, 10]
    residual_kernel_sizes:
    - [[5, 1], [5, 1], [5, 1]]
    - [[5, 1], [5, 1], [5, 1]]
    - [[5, 1], [5, 1], [5, 1]]
    - [[5, 1], [7, 3], [7, 3]]
    residual_dilations:
    - [[3, 1], [9, 1], [27, 1]]
    - [[3, 1], [9, 1], [27, 1]]
    - [[3, 1], [7, 1], [27, 1]]
    - [[3, 1], [9, 1], [27, 1]]
    residual_causality_modes:
    - [[true, true], [true, true], [true, true]]
    - [[true, true], [true, true], [true, true]]
    - [[false, true], [false, true], [true, true]]
    - [[true, true], [true, true], [true, true]]
    downsampling_causality_modes: [true, true, true, true]
    pad_mode: constant
    true_skip: true
    compress: 1
    lstm: 0
  decoder_params:
    output_dimension: 1
    input_dimension: 160
    enable_input_layer: false
    n_filters: [160, 64, 32, 16, 8]
    strides: [5, 4, 3, 4]
    activation: ELU
    activation_params:
      alpha: 1.0
    final_activation: Tanh
    final_activation_params: null
    norm: weight_norm
    input_kernel_size: 7
    output_kernel_size: 21
    input_layer_causal: true
    output_layer_causal: true
    upsampling_kernel_sizes: [5, 4, 3, 4]
    residual_kernel_sizes:
    - [[3, 1], [5, 1], [5, 3]]
    - [[5, 1], [5, 1], [5, 1]]
    - [[5, 1], [5, 1], [5, 1]]
    - [[5, 1], [5, 1], [5, 1]]
    residual_dilations:
    - [[5, 1], [5, 1], [25, 1]]
    - [[4, 1], [5, 1], [25, 1]]
    - [[3, 1], [5, 1], [25, 1]]
    - [[4, 1], [5, 1], [25, 1]]
    residual_causality_modes:
    - [[false, true], [true, true], [true, true]]
    - [[true, true], [true, true], [true, true]]
    - [[true, true], [true, true], [true, true]]
    - [[true, true], [true, true], [true, true]]
    upsampling_causality_modes: [true, true, true, true]
    pad_mode: constant
    true_skip: true
    compress: 1
    lstm: 0
    trim_right_ratio: 1
  quantizer_params:
    quantizer_codebook_dim: 12
    quantizer_n_q: 6
    quantizer_bins: 1024
    quantizer_decay: 0.99
    quantizer_kmeans_init: true
    quantizer_kmeans_iters: 50
    quantizer_threshold_ema_dead_code: 2
    quantizer_target_bandwidth: [1, 6]
  discriminator_params:
    msstft_discriminator_params:
      filters: 16
      in_channels: 1
      out_channels: 1
      sep_channels: false
      norm: weight_norm
      n_ffts: [128, 256, 512, 1024, 2048]
      hop_lengths: [32, 64, 128, 256, 512]
      win_lengths: [128, 256, 512, 1024, 2048]
      activation: LeakyReLU
      activation_params:
        negative_slope: 0.1
  generator_adv_loss_params:
    average_by_discriminators: true
    loss_type: hinge
  discriminator_adv_loss_params:
    average_by_discriminators: true
    loss_type: hinge
  use_feat_match_loss: true
  feat_match_loss_params:
    average_by_discriminators: true
    average_by_layers: false
    include_final_outputs: true
  use_dual_decoder: false
  use_mel_loss: true
  mel_loss_params:
    range_start: 6
    range_end: 11
    window: hann
    n_mels: [10, 20, 40, 80, 160, 320]
    fmin: 0
    fmax: null
    log_base: null
    fs: 24000
  use_semantic_loss: false
  semantic_loss_params:
    sample_rate: 24000
    model_name: WAVLM_LARGE
  lambda_quantization: 0.0
  lambda_commit: 10.0
  lambda_reconstruct: 0
  lambda_adv: 1.0
  lambda_mel: 5.0
  lambda_feat_match: 2.0
  lambda_semantic: 0
  cache_generator_outputs: true
  use_loss_balancer: false
optim: radam
optim_conf:
  lr: 0.0003
  betas: [0.9, 0.999]
  eps: 1.0e-09
  weight_decay: 0.0
scheduler: exponentiallr
scheduler_conf:
  gamma: 0.998
optim2: radam
optim2_conf:
  lr: 0.0003
  betas: [0.9, 0.999]
  eps: 1.0e-09
  weight_decay: 0.0
scheduler2: exponentiallr
scheduler2_conf:
  gamma: 0.998
generator_first: true
skip_discriminator_prob: 0
num_iters_per_epoch: 10000
max_epoch: 1150
accum_grad: 1
batch_size: 384
batch_type: unsorted
iterator_type: chunk
chunk_length: 62400
num_cache_chunks: 12000
grad_clip: -1
grad_noise: false
sort_in_batch: descending
sort_batch: descending
num_workers: 2
use_amp: false
log_interval: 50
keep_nbest_models: 20
num_att_plot: 0
seed: 777
patience: null
unused_parameters: true
best_model_criterion: [[valid, mel_loss, min], [train, mel_loss, min], [train, total_count, max]]
cudnn_deterministic: false
cudnn_benchmark: true
