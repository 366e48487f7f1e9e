"""The publications behind the built-in methods."""

from biobench import Reference

_CVPR = "IEEE Conference on Computer Vision and Pattern Recognition"
_NEURIPS = "Advances in Neural Information Processing Systems"
_JMLR = "Journal of Machine Learning Research"
_PAMI = "IEEE Transactions on Pattern Analysis and Machine Intelligence"
_TIP = "IEEE Transactions on Image Processing"

MAKEUP = Reference(
    "Lining Zhang and Hubert P. H. Shum and Li Liu and Guodong Guo and Ling Shao",
    "Multiview discriminative marginal metric learning for makeup face verification",
    "Neurocomputing",
    2019,
    333,
    "339–350",
    "10.1016/j.neucom.2018.12.003",
)
PORENET = Reference(
    "Shun-Cheung Lai and Minna Kong and Kin-Man Lam and Dong Li",
    "High-resolution face recognition via deep pore-feature matching",
    "IEEE International Conference on Image Processing",
    2019,
    pages="3477–3481",
    doi="10.1109/ICIP.2019.8803686",
)
LBP = Reference(
    "Timo Ahonen and Abdenour Hadid and Matti Pietikäinen",
    "Face description with local binary patterns: Application to face recognition",
    _PAMI,
    2006,
    28,
    "2037–2041",
)
MLBP = Reference(
    "Timo Ojala and Matti Pietikäinen and Topi Mäenpää",
    "Multiresolution gray-scale and rotation invariant texture classification with local binary "
    "patterns",
    _PAMI,
    2002,
    24,
    "971–987",
)
LPQ = Reference(
    "Ville Ojansivu and Janne Heikkilä",
    "Blur insensitive texture classification using local phase quantization",
    "International Conference on Image and Signal Processing",
    2008,
)
FISHER = Reference(
    "Karen Simonyan and Omkar M. Parkhi and Andrea Vedaldi and Andrew Zisserman",
    "Fisher vector faces in the wild",
    "British Machine Vision Conference",
    2013,
)
HOG = Reference(
    "Navneet Dalal and Bill Triggs",
    "Histograms of oriented gradients for human detection",
    _CVPR,
    2005,
)
SIFT = Reference(
    "David G. Lowe",
    "Distinctive image features from scale-invariant keypoints",
    "International Journal of Computer Vision",
    2004,
    60,
    "91–110",
)
TPLBP = Reference(
    "Lior Wolf and Tal Hassner and Yaniv Taigman",
    "Descriptor based methods in the wild",
    "ECCV Workshop on Faces in Real-Life Images",
    2008,
)
SPHEREFACE = Reference(
    "Weiyang Liu and Yandong Wen and Zhiding Yu and Ming Li and Bhiksha Raj and Le Song",
    "SphereFace: Deep hypersphere embedding for face recognition",
    _CVPR,
    2017,
)
SFACE = Reference(
    "Yaoyao Zhong and Weihong Deng and Jiani Hu and Dongyue Zhao and Xian Li and Dongchao Wen",
    "SFace: Sigmoid-constrained hypersphere loss for robust face recognition",
    _TIP,
    2021,
    30,
    "2587–2598",
)
MOBILEFACENET = Reference(
    "Sheng Chen and Yang Liu and Xiang Gao and Zhen Han",
    "MobileFaceNets: Efficient CNNs for accurate real-time face verification on mobile devices",
    "Chinese Conference on Biometric Recognition",
    2018,
)
NCA = Reference(
    "Jacob Goldberger and Sam Roweis and Geoffrey Hinton and Ruslan Salakhutdinov",
    "Neighbourhood components analysis",
    _NEURIPS,
    2004,
)
CSML = Reference(
    "Hieu V. Nguyen and Li Bai",
    "Cosine similarity metric learning for face verification",
    "Asian Conference on Computer Vision",
    2010,
)
LMNN = Reference(
    "Kilian Q. Weinberger and Lawrence K. Saul",
    "Distance metric learning for large margin nearest neighbor classification",
    _JMLR,
    2009,
    10,
    "207–244",
)
MSE = Reference(
    "Tian Xia and Dacheng Tao and Tao Mei and Yongdong Zhang",
    "Multiview spectral embedding",
    "IEEE Transactions on Systems, Man, and Cybernetics, Part B",
    2010,
    40,
    "1438–1446",
)
WCCN = Reference(
    "Andrew O. Hatch and Sachin Kajarekar and Andreas Stolcke",
    "Within-class covariance normalization for SVM-based speaker recognition",
    "Interspeech",
    2006,
)
SVM = Reference(
    "Corinna Cortes and Vladimir Vapnik",
    "Support-vector networks",
    "Machine Learning",
    1995,
    20,
    "273–297",
)
NEIGHBOURS = Reference(
    "Thomas Cover and Peter Hart",
    "Nearest neighbor pattern classification",
    "IEEE Transactions on Information Theory",
    1967,
    13,
    "21–27",
)
MKL = Reference(
    "Marius Kloft and Ulf Brefeld and Sören Sonnenburg and Alexander Zien",
    "Lp-norm multiple kernel learning",
    _JMLR,
    2011,
    12,
    "953–997",
)
ORB = Reference(
    "Ethan Rublee and Vincent Rabaud and Kurt Konolige and Gary Bradski",
    "ORB: An efficient alternative to SIFT or SURF",
    "IEEE International Conference on Computer Vision",
    2011,
)
GMS = Reference(
    "JiaWang Bian and Wen-Yan Lin and Yasuyuki Matsushita and Sai-Kit Yeung and Tan-Dat Nguyen "
    "and Ming-Ming Cheng",
    "GMS: Grid-based motion statistics for fast, ultra-robust feature correspondence",
    _CVPR,
    2017,
)
HARDNET = Reference(
    "Anastasiya Mishchuk and Dmytro Mishkin and Filip Radenović and Jiří Matas",
    "Working hard to know your neighbor's margins: Local descriptor learning loss",
    _NEURIPS,
    2017,
)
PSIFT = Reference(
    "Dong Li and Kin-Man Lam",
    "Design and learn distinctive features from pore-scale facial keypoints",
    "Pattern Recognition",
    2015,
    48,
    "732–745",
)
PPCASIFT = Reference(
    "Dong Li and Huiling Zhou and Kin-Man Lam",
    "High-resolution face verification using pore-scale facial features",
    _TIP,
    2015,
    24,
    "2317–2327",
)
SNORM = Reference(
    "Patrick Kenny",
    "Bayesian speaker verification with heavy-tailed priors",
    "Odyssey: The Speaker and Language Recognition Workshop",
    2010,
)
