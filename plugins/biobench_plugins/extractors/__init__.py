"""Extractors: a face to a vector."""

from biobench import Component

_UNTRAINED = [
    ("lbp", "LBP", "Local binary patterns", "Ahonen, Hadid and Pietikäinen 2006"),
    ("hog", "HOG", "Histograms of oriented gradients", "Dalal and Triggs 2005"),
    ("sift", "DenseSIFT", "SIFT descriptors on a 7×7 grid", "Lowe 2004"),
    ("tplbp", "TPLBP", "Three-patch local binary patterns", "Wolf, Hassner and Taigman 2008"),
    ("mlbp", "MultiscaleLBP", "Mirrored LBP at three scales", "after Ojala et al. 2002"),
    ("lpq", "LPQ", "Mirrored local phase quantisation", "after Ojansivu and Heikkilä 2008"),
    ("fisher", "Fisher", "Fisher vectors of dense SIFT", "after Simonyan et al. 2013"),
]
COMPONENTS = [
    *(
        Component("extractor", name, f"{__name__}.{name}:{target}", summary, citation, "nothing")
        for name, target, summary, citation in _UNTRAINED
    ),
    Component(
        "extractor",
        "sphereface",
        f"{__name__}.sphereface:SphereFace",
        "The 20-layer SphereFace network (weights are not included)",
        "Liu et al. 2017",
        "CASIA-WebFace",
    ),
    Component(
        "extractor",
        "sface",
        f"{__name__}.sface:SFace",
        "OpenCV's SFace network (downloads its weights)",
        "Zhong et al. 2021",
    ),
    Component(
        "extractor",
        "mobilefacenet",
        f"{__name__}.mobilefacenet:MobileFaceNet",
        "A small face network of 128 numbers (downloads its weights)",
        "Chen et al. 2018; weights by foamliu, Apache-2.0",
        "MS-Celeb-1M",
    ),
    Component("extractor", "onnx", f"{__name__}.onnx:Onnx", "Your own ONNX model"),
]
