"""KnowledgeBase and Domain, which compose the layers below."""
