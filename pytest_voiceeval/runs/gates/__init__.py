"""Gates and waivers: reading them, applying each, and the outcome of the run."""
