"""Chat models: tool calling for any of them, provider presets and the embedded model."""
