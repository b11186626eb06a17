"""A module for each agent framework. Each imports its own framework, which memcli does not depend on."""
