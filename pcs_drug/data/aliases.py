"""Well-known other names of genes, proteins and drugs.

Both tables are model-labelled, from general knowledge, and far from complete. They join names in a look-up or a label,
and never change a statistic. A name that commonly means two genes, such as PDK1, is left out.
"""

#: Each entry is an HGNC symbol, and then the names of its gene or protein.
GENES = """
ABCB1 MDR1 P-gp; ABCC1 MRP1; ABCG2 BCRP; ABL1 ABL c-Abl; ACACA ACC1 ACC; ACTB beta-Actin; ADAR ADAR1; AKT1 Akt PKB;
AKT1S1 PRAS40; ANXA1 Annexin-1; ANXA7 Annexin-VII; AR androgen-receptor; AURKA Aurora-A; AURKB Aurora-B; BAK1 Bak;
BBC3 PUMA; BCL2L1 Bcl-xL; BCL2L11 Bim; BCL2L2 Bcl-w; BCL2A1 Bfl-1; BECN1 Beclin; BIRC2 cIAP1 cIAP; BIRC3 cIAP2;
BIRC5 survivin; CASP3 Caspase-3; CASP7 Caspase-7; CASP8 Caspase-8; CAV1 Caveolin-1; CCNB1 Cyclin-B1; CCND1 Cyclin-D1;
CCND2 Cyclin-D2; CCND3 Cyclin-D3; CCNE1 Cyclin-E1; CCNE2 Cyclin-E2; CD274 PD-L1 B7-H1; CD276 B7-H3; CDH1 E-Cadherin;
CDH2 N-Cadherin; CDH3 P-Cadherin; CDK1 CDC2; CDKN1A p21 WAF1; CDKN1B p27 KIP1; CDKN2A p16 INK4A p14-Arf;
CDKN2B p15 INK4B; CFLAR c-FLIP; CHEK1 Chk1; CHEK2 Chk2; CLDN7 Claudin-7; COL6A1 Collagen-VI; CREBBP CBP;
CTNNA1 alpha-Catenin; CTNNB1 beta-Catenin; DIABLO Smac; DUSP6 MKP3; EGFR HER1 ERBB1; EIF4EBP1 4E-BP1; EIF4G1 eIF4G;
EP300 p300; EPAS1 HIF2A HIF-2-alpha; ERBB2 HER2 neu; ERBB3 HER3; ERBB4 HER4; ERRFI1 MIG-6; ESR1 ER-alpha ER;
FLT1 VEGFR1; FLT4 VEGFR3; FN1 Fibronectin; FOSL1 FRA1; FOXO3 FOXO3a; GSK3A GSK3-alpha; GSK3B GSK3-beta;
HIF1A HIF-1-alpha; HSP90AA1 HSP90; HSPA1A HSP70; ITGA2 CD49b; JUN c-Jun; KDM1A LSD1; KDM6A UTX; KDR VEGFR2; KIF11 Eg5;
KIT c-Kit CD117; KMT2A MLL; KMT2C MLL3; MAP2K1 MEK1; MAP2K2 MEK2; MAP3K7 TAK1; MAP3K8 COT TPL2; MAPK1 ERK2;

MAPK14 p38-alpha p38 p38-MAPK p38-alpha-MAPK; MAPK3 ERK1; MAPK7 ERK5;
MAPK8 JNK1; MAPK9 JNK2; MDM2 HDM2; MDM4 MDMX; MET c-Met HGFR;
MKI67 Ki-67; MRE11 MRE11A; MS4A1 CD20; MTOR mTORC1 mTORC2; MYC c-Myc; MYCN N-Myc; NF2 Merlin; NFE2L2 NRF2;
NKX2-1 TTF-1; NQO1 DT-diaphorase; NR3C1 glucocorticoid-receptor; NRG1 Heregulin; NTRK1 TrkA; NTRK2 TrkB; NTRK3 TrkC;
PARK7 DJ-1; PARP1 PARP; PDCD1 PD-1; PDCD1LG2 PD-L2; PECAM1 CD31; PGR PR; PIK3CA PI3K-alpha p110-alpha PI3K-p110-alpha;
PIK3CB PI3K-beta p110-beta; PIK3CD PI3K-delta p110-delta; PIK3CG PI3K-gamma; PIK3R1 PI3K-p85; PMAIP1 NOXA;
POU5F1 OCT4; PPM1D WIP1; PRKAA1 AMPK-alpha AMPK; PRKCA PKC-alpha; PRKCB PKC-beta; PRKCD PKC-delta; PRKDC DNA-PK;
PROM1 CD133; PTGS2 COX-2; PTK2 FAK; PTPN11 SHP-2; PTPRC CD45; PXN Paxillin; RAF1 C-Raf; RB1 Rb; RELA NF-kB-p65 p65;
RPS6 S6; RPS6KA1 p90RSK RSK1; RPS6KB1 p70S6K S6K1; RPTOR Raptor; SCD SCD1; SERPINE1 PAI-1; SHC1 Shc; SLC2A1 GLUT1;
SLC7A11 xCT; SLFN11 Schlafen-11; SMARCA2 BRM; SMARCA4 BRG1; SMARCB1 INI1 SNF5; SNAI1 Snail; SNAI2 Slug;
SQSTM1 p62 p62-Lck-ligand; INSR IR; TEK TIE2; MST1R RON; EIF2AK3 PERK; IKBKB IKK2 IKKB; CHUK IKK1; TNKS TNKS1;
SRC c-Src; STAT5A STAT5-alpha; STING1 STING TMEM173; STK11 LKB1; STMN1 Stathmin; TACSTD2 TROP2; TFRC CD71;
TNFRSF10A DR4; TNFRSF10B DR5; TNFRSF17 BCMA; TNFSF10 TRAIL; TP53 p53; TP53BP1 53BP1; TP63 p63; TSC2 Tuberin; TTK MPS1;
VDAC1 Porin; VEGFA VEGF; VIM Vimentin; XPO1 CRM1; XRCC5 Ku80; XRCC6 Ku70; YAP1 YAP; YBX1 YB-1
"""

#: Each entry is a drug's generic name, and then its codes and brands.
DRUGS = """
5-fluorouracil 5-FU fluorouracil; abemaciclib LY2835219; adavosertib MK-1775 AZD1775; afatinib BIBW2992;
alisertib MLN8237; alpelisib BYL719; axitinib AG-013736; belinostat PXD101; binimetinib MEK162; bortezomib Velcade;
bosutinib SKI-606; buparlisib BKM120; cabozantinib XL184; capivasertib AZD5363; capmatinib INC280;
ceralasertib AZD6738; ceritinib LDK378; cobimetinib GDC-0973; crizotinib PF-2341066 PF-02341066;
dabrafenib GSK2118436; dactolisib BEZ235 NVP-BEZ235; daporinad FK866; dasatinib BMS-354825; dinaciclib SCH727965;
docetaxel Taxotere; dovitinib TKI258; doxorubicin Adriamycin; encorafenib LGX818; entinostat MS-275;
erlotinib Tarceva OSI-774; etoposide VP-16; everolimus RAD001; foretinib XL880; gefitinib Iressa ZD1839;
ibrutinib PCI-32765; idasanutlin RG7388; idelalisib CAL-101; imatinib Gleevec STI571; infigratinib BGJ398;
ipatasertib GDC-0068; irinotecan CPT-11; lapatinib Tykerb GW572016; linsitinib OSI-906; luminespib AUY922 NVP-AUY922;
midostaurin PKC412; mirdametinib PD-0325901; navitoclax ABT-263; neratinib HKI-272; nilotinib AMN107;
niraparib MK-4827; nutlin-3 nutlin-3a; olaparib AZD2281; osimertinib AZD9291; paclitaxel Taxol;
palbociclib PD-0332991; panobinostat LBH589; pevonedistat MLN4924; pictilisib GDC-0941; ponatinib AP24534;
quizartinib AC220; rapamycin sirolimus; refametinib RDEA119; ribociclib LEE011; rucaparib AG-014699;
ruxolitinib INC424; sapitinib AZD8931; saracatinib AZD0530; selumetinib AZD6244 ARRY-142886; sepantronium YM155;
sorafenib Nexavar; sotorasib AMG510; sunitinib SU11248; talazoparib BMN-673; tanespimycin 17-AAG; taselisib GDC-0032;
temsirolimus CCI-779; tozasertib VX-680; trametinib GSK1120212; ulixertinib BVD-523; vandetanib ZD-6474;
veliparib ABT-888; vemurafenib PLX4032; venetoclax ABT-199; vismodegib GDC-0449; vorinostat SAHA
"""
