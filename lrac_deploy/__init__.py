"""Takes the LRAC 2025 baseline neural speech codecs onto embedded devices."""
