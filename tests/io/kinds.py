"""A small file of each kind that users bring, with the table that it must give."""

from typing import NamedTuple

from numpy import nan


class Kind(NamedTuple):
    text: str
    table: dict  # line -> feature or drug -> value
    options: dict = {}  # noqa: RUF012
    higher_is_sensitive: bool | None = None
    noted: str = ""


def by_line(columns, **lines):
    return {line: dict(zip(columns, values, strict=True)) for line, values in lines.items()}


def renamed(table, *names):
    return dict(zip(names, table.values(), strict=True))


ACH = ("ACH-800001", "ACH-800002")
MUTATED = by_line(["BRAF", "KRAS"], A=[1, 0], B=[0, 1])
LEVELS = by_line(["EGFR", "MET"], A=[1.5, 2.5], B=[3.5, 4.5])
TWO_DRUGS = by_line(["Afatinib", "Taxol"], A=[1.5, 2.5], B=[3.5, 4.5])
ONE_DRUG = by_line(["Afatinib"], A=[1.5], B=[3.5])
CLASSES = by_line(["Afatinib", "Taxol"], A=[1, 0], B=[0, 1])
LONG = "A,{0},1.5\nA,{1},2.5\nB,{0},3.5\nB,{1},4.5\n"
MAF = (
    "#version 2.4\nHugo_Symbol\tEntrez_Gene_Id\tStart_Position\tVariant_Classification\tTumor_Sample_Barcode\tHotspot\n"
    "BRAF\t673\t10\tMissense_Mutation\tA\tTrue\nBRAF\t673\t20\tFrame_Shift_Del\tA\tFalse\nKRAS\t3845\t30\tSilent\tA\t\n"
    "KRAS\t3845\t40\tMissense_Mutation\tB\tTrue\nUnknown\t0\t50\tIGR\tB\tFalse\nBRAF\t673\t60\t3'UTR\tC\tFalse\n"
)
THREE = MUTATED | {"C": {"BRAF": 0, "KRAS": 0}}
MAXQUANT = (
    "Protein IDs,Gene names,Peptides A,Peptides B,Intensity,Intensity A,Intensity B,LFQ intensity A,LFQ intensity B,"
    "Only identified by site,Reverse,Potential contaminant,id\nP1;P9,EGFR,3,4,9,7,8,1.5,3.5,,,,0\n"
    "P2,MET,3,4,9,0,6,2.5,4.5,,,,1\nREV__P3,,1,1,9,9,9,9,9,,+,,2\nP4,KRT1,1,1,9,9,9,9,9,,,+,3\nP5,X,1,1,9,9,9,9,9,+,,,4\n"
)
ONE_GAP = by_line(["EGFR", "MET"], A=[1.5, nan], B=[3.5, 4.5])
EFFECTS = "sample,gene,{}\nA,BRAF,{}\nA,KRAS,{}\nB,KRAS,{}\nB,BRAF,{}\n"

OMICS = {
    "MaxQuant": Kind(MAXQUANT, LEVELS, noted="3 rows of decoys"),
    "MaxQuant, with a row of totals": Kind(MAXQUANT + "Total,,9,9,9,9,9,9,9,,,,\n", LEVELS),
    "MaxQuant, through R": Kind(MAXQUANT.replace(" ", "."), LEVELS),
    "MaxQuant's raw intensities": Kind(
        MAXQUANT, by_line(["EGFR", "MET"], A=[7, nan], B=[8, 6]), {"measure": "Intensity"}, noted="not quantified"
    ),
    "MaxQuant, with its zeros": Kind(
        MAXQUANT.replace("2.5", "0"), by_line(["EGFR", "MET"], A=[1.5, 0], B=[3.5, 4.5]), {"absent": "zero"}
    ),
    "MaxQuant, a protein without a gene": Kind(
        MAXQUANT.replace("MET", ""), by_line(["EGFR", "P2"], A=[1.5, 2.5], B=[3.5, 4.5])
    ),
    "FragPipe": Kind(
        "Protein,Protein ID,Entry Name,Gene,Protein Length,Combined Spectral Count,A Spectral Count,B Spectral Count,"
        "A Intensity,B Intensity,A MaxLFQ Intensity,B MaxLFQ Intensity\nsp|P1|E,P1,E,EGFR,9,9,9,9,9,9,1.5,3.5\n"
        "sp|P2|M,P2,M,MET,9,9,9,9,9,9,0.0,4.5\ncontam_sp|P3|K,P3,K,KRT1,9,9,9,9,9,9,9,9\n",
        ONE_GAP,
    ),
    "FragPipe without MaxLFQ": Kind(
        "Protein,Gene,A Unique Intensity,A Intensity,B Unique Intensity,B Intensity\np,EGFR,9,1.5,9,3.5\n"
        "q,MET,9,0,9,4.5\n",
        ONE_GAP,
    ),
    **{
        f"DIA-NN with {runs}": Kind(
            f"Protein.Group,Protein.Names,Genes,First.Protein.Description,N.Sequences,N.Proteotypic.Sequences,{runs}\n"
            "P1,E,EGFR,One,7,6,1.5,3.5\nP2,M,MET,Two,7,6,0,4.5\ncRAP-P3,K,KRT1,Three,7,6,9,9\n",
            ONE_GAP,
        )
        for runs in (r"D:\runs\A.raw,D:\runs\B.raw", "/runs/A.mzML,/runs/B.d", "A,B")
    },
    "DIA-NN's genes": Kind("Genes,/runs/A.raw,/runs/B.raw\nEGFR,1.5,3.5\nMET,,4.5\n", ONE_GAP),
    "Spectronaut": Kind(
        "PG.ProteinGroups,PG.Genes,[1] A.raw.PG.Quantity,[2] B.raw.PG.Quantity\nP1,EGFR,1.5,3.5\nP2,MET,Filtered,4.5\n",
        ONE_GAP,
    ),
    "intensities, long": Kind("line,Gene,LFQ Intensity\n" + LONG.format("EGFR", "MET"), LEVELS),
    "CellMiner": Kind(
        "CellMiner,,,,\nd. Approved symbols,,,,\n\nIdentifier c,Gene name d,Start f,BR:A,LE:B\np,EGFR,10,1.5,3.5\n"
        "q,MET,20,-,4.5\n",
        renamed(ONE_GAP, "BR:A", "LE:B"),
    ),
    "footnotes in the header": Kind(
        "Gene name d,Entrez gene id e,Start f,A,B\nEGFR,1,9,1.5,3.5\nMET,2,9,2.5,4.5\n", LEVELS
    ),
    "unassigned reads": Kind("gene,A,B\nN_unmapped,9,9\nEGFR,1.5,3.5\nMET,2.5,4.5\n__no_feature,9,9\n", LEVELS),
    **{
        f"variants flagged in {column}": Kind(
            EFFECTS.format(f"effect,{column}", *(f"missense,{cell}" for cell in (good, bad, "", bad))),
            MUTATED,
            noted=f"2 variants flagged in {column}",
        )
        for column, good, bad in (
            ("Mutation_Status", "Somatic", "Germline"),
            ("Validation_Status", "Untested", "Invalid"),
            ("FILTER", "PASS", "weak_evidence;germline"),
        )
    },
    "ANNOVAR's non-coding classes": Kind(
        EFFECTS.format("Func.refGene", "exonic", "ncRNA_intronic", "splicing", "ncRNA_exonic"), MUTATED
    ),
    "ANNOVAR's truncating classes": Kind(
        EFFECTS.format(
            "Func.refGene,ExonicFunc.refGene",
            *("exonic,frameshift deletion", "exonic,nonframeshift deletion", "splicing,.", "ncRNA_splicing,."),
        ),
        MUTATED,
        {"variants": "truncating"},
    ),
    "ANNOVAR's lists of genes": Kind("sample,Gene.refGene,Func.refGene\nA,BRAF;BRAF,exonic\nB,KRAS,exonic\n", MUTATED),
    "VEP's truncating classes": Kind(
        EFFECTS.format(
            "Consequence", "transcript_ablation", "inframe_deletion", "start_lost", "splice_donor_region_variant"
        ),
        MUTATED,
        {"variants": "truncating"},
    ),
    "MAF": Kind(MAF, THREE, noted="silent ones do not count"),
    "MAF, all variants": Kind(MAF, by_line(["BRAF", "KRAS"], A=[1, 1], B=[0, 1], C=[1, 0]), {"variants": "all"}),
    "MAF, truncating": Kind(MAF, by_line(["BRAF", "KRAS"], A=[1, 0], B=[0, 0], C=[0, 0]), {"variants": "truncating"}),
    "MAF, listed effects": Kind(
        MAF, by_line(["BRAF", "KRAS"], A=[1, 1], B=[0, 0], C=[0, 0]), {"variants": "Silent,frame shift del"}
    ),
    "MAF, flagged": Kind(MAF, THREE, {"variants": "Hotspot"}),
    "MAF, with a rule for repeats": Kind(MAF, THREE, {"repeats": "mean"}),
    "DepMap's mutations": Kind(
        ",ModelID,IsDefaultEntryForModel,Pos,Alt,AF,VariantType,VariantInfo,HugoSymbol\n"
        "0,ACH-800001,Yes,5,T,0.5,SNV,missense_variant&splice_region_variant,BRAF\n"
        "1,ACH-800001,No,6,T,0.5,SNV,stop_gained,KRAS\n2,ACH-800002,Yes,7,T,0.5,SNV,stop_gained,KRAS\n"
        "3,ACH-800002,Yes,8,T,0.5,SNV,synonymous_variant&splice_region_variant,BRAF\n",
        renamed(MUTATED, *ACH),
    ),
    "mutations by protein change": Kind(
        "sample,gene,protein_change,vaf\nA,BRAF,p.V600E,0.5\nA,KRAS,p.G12G,0.5\nB,KRAS,G12D,0.2\nB,BRAF,WT,\nC,,,\n",
        THREE,
    ),
    "mutations as bare pairs": Kind("gene,cell_line\nBRAF,A\nKRAS,B\nkras,B\nKRAS,B\n", MUTATED),
    "mutations as TRUE and FALSE": Kind("cell_line,BRAF,KRAS\nA,TRUE,FALSE\nB,False,true\n", MUTATED),
    "mutations as words, long": Kind("line,gene,status\nA,BRAF,mut\nA,KRAS,WT\nB,BRAF,WT\nB,KRAS,mut\n", MUTATED),
    "mutations as 0 and 1, long": Kind("line,gene,mutation\nA,BRAF,1\nA,KRAS,0\nB,BRAF,0\nB,KRAS,1\n", MUTATED),
    "mutations by position": Kind("patient,gene,Chr,Pos,DP\nA,BRAF,7,10,30\nB,KRAS,12,20,40\n", MUTATED),
    "mutations with a column of effects": Kind(
        "sample,gene,kind\nA,BRAF,missense\nA,KRAS,silent\nB,KRAS,nonsense\n", MUTATED
    ),
    "ANNOVAR": Kind(
        "sample,Gene.refGene,Func.refGene,ExonicFunc.refGene\nA,BRAF,exonic,nonsynonymous SNV\nA,KRAS,intronic,.\n"
        "B,BRAF,exonic,synonymous SNV\nB,KRAS,splicing,.\n",
        MUTATED,
    ),
    "mutations as changes and WT": Kind("line,BRAF,KRAS\nA,V600E,WT\nB,WT,p.G12D\n", MUTATED),
    "mutations as T and F": Kind("line,sex,BRAF,KRAS\nA,F,T,F\nB,M,F,T\n", MUTATED),
    "mutations as 1 and nothing": Kind("line,BRAF,KRAS\nA,1,\nB,NA,1\n", MUTATED, noted="marks only what is present"),
    "mutations as 1 and nothing, one untested": Kind(
        "line,BRAF,KRAS\nA,1,\nB,n.d.,1\n", by_line(["BRAF", "KRAS"], A=[1, 0], B=[nan, 1])
    ),
    "mutations as 1, 0 and nothing": Kind(
        "line,BRAF,KRAS\nA,1,0\nB,,1\n", by_line(["BRAF", "KRAS"], A=[1, 0], B=[nan, 1])
    ),
    "mutations as 1, long": Kind("line,gene,mutated\nA,BRAF,1\nB,KRAS,1\n", MUTATED),
    "mutations as ticks": Kind("line,BRAF,KRAS\nA,x,\nB,,X\n", MUTATED),
    "mutations as signs": Kind("line,BRAF,KRAS\nA,+,-\nB,-,+\n", MUTATED),
    "mutations as changes and nothing": Kind("line,BRAF,KRAS\nA,V600E; D594G,\nB,,G12D\n", MUTATED),
    "mutations as effects": Kind("gene,A,B,C\nBRAF,Missense_Mutation,,Silent\nKRAS,,Frame_Shift_Del,\n", THREE),
    "mutations in the first row": Kind(
        "line,BRAF,KRAS\nHeLa,V600E,G12D\nB,WT,WT\n", by_line(["BRAF", "KRAS"], HeLa=[1, 1], B=[0, 0])
    ),
    "mutations beside names": Kind(
        "line,other,kind,BRAF,KRAS\nA,T47D,RNA,1,0\nB,A375P,RNA,0,1\nC,MCF7,RNA,0,0\n", THREE
    ),
    "mutations under merged cells": Kind(
        "line,gene,variant\nA,BRAF,V600E\n,KRAS,G12G\nB,KRAS,G12D\nC,KRAS,WT\n", THREE, noted="merged"
    ),
    "mutations by impact": Kind(
        "line,gene,IMPACT,LoF\nA,BRAF,MODERATE,False\nB,KRAS,HIGH,True\nC,KRAS,LOW,False\n", THREE
    ),
    "VEP": Kind(
        "## VEP\n#Uploaded_variation\tConsequence\tIND\tSYMBOL\nv\tstop_gained\tA\tBRAF\nw\tstop_lost\tB\tKRAS\n",
        MUTATED,
    ),
    "long, as R melts a matrix": Kind("Var1,Var2,value\nEGFR,A,1.5\nMET,A,2.5\nEGFR,B,3.5\nMET,B,4.5\n", LEVELS),
    "long, with a position and a spread": Kind(
        "line,gene,beta,beta_se,pos\n" + LONG.format("EGFR", "MET").replace("\n", ",0.1,7\n"), LEVELS
    ),
    "long, with a call beside the value": Kind(
        "line,gene,log2,alteration\n" + LONG.format("EGFR", "MET").replace("\n", ",Amp\n"), LEVELS
    ),
    "long, with a vague id": Kind("id,gene,expression\n" + LONG.format("EGFR", "MET"), LEVELS),
    "genes that repeat by site": Kind(
        "gene,site,A,B\nEGFR,Y1,1,2\nEGFR,Y2,3,4\nMET,Y1,5,6\n",
        by_line(["EGFR #1", "EGFR #2", "MET"], A=[1, 3, 5], B=[2, 4, 6]),
    ),
    "long": Kind("cell_line,gene,tpm\n" + LONG.format("EGFR", "MET"), LEVELS),
    "long, melted": Kind("sample,variable,value\n" + LONG.format("EGFR", "MET"), LEVELS),
    "long, in another order": Kind("tpm,gene,cell_line\n4.5,MET,B\n1.5,EGFR,A\n3.5,EGFR,B\n2.5,MET,A\n", LEVELS),
    "long, with ids and loci": Kind(
        "model_id,gene_id,symbol,chr,start,copies\nA,7,EGFR,7,10,1.5\nA,9,MET,7,90,2.5\nB,7,EGFR,7,10,3.5\n"
        "B,9,MET,7,90,4.5\n",
        LEVELS,
    ),
    "long, by Entrez id": Kind(
        "sample_id,entrez_id,copy_number\n" + LONG.format(1956, 4233),
        by_line(["1956", "4233"], A=[1.5, 2.5], B=[3.5, 4.5]),
    ),
    "header block of Cell Model Passports": Kind(
        "model_id,,SIDM80001,SIDM80002\nmodel_name,,697,B\ndata_source,,Sanger,Sanger\ngene_id,symbol,,\n"
        "SIDG1,EGFR,1.5,3.5\nSIDG2,MET,2.5,4.5\n",
        renamed(LEVELS, "SIDM80001", "SIDM80002"),
        noted="3 further header rows",
    ),
    "second header row": Kind("Name,EGFR,MET\nDescription,one,two\nA,1.5,2.5\nB,3.5,4.5\n", LEVELS),
    "second header row, unknown": Kind("cell_line,EGFR,MET\nVendor,Abcam,CST\nA,1.5,2.5\nB,3.5,4.5\n", LEVELS),
    "header of pandas with two levels": Kind("tissue,lung,lung\nline,A,B\ngene,,\nEGFR,1.5,3.5\nMET,2.5,4.5\n", LEVELS),
    "row of units": Kind("cell_line,EGFR,MET\n,TPM,TPM\nA,1.5,2.5\nB,3.5,4.5\n", LEVELS),
    "header as a comment": Kind("# made by a script\n#cell_line,EGFR,MET\nA,1.5,2.5\nB,3.5,4.5\n", LEVELS),
    "GEO": Kind(
        '!Series_summary\t"a, b, c"\n' * 120 + '\n!Sample_title\t"A"\t"B"\n!series_matrix_table_begin\n'
        '"ID_REF"\t"GSM1"\t"GSM2"\n"EGFR"\t1.5\t3.5\n"MET"\t2.5\t4.5\n!series_matrix_table_end\n',
        renamed(LEVELS, "GSM1", "GSM2"),
    ),
    "a first line with no values": Kind(
        "cell_line,EGFR,MET\nC,,\nA,1.5,2.5\nB,3.5,4.5\n", LEVELS | {"C": {"EGFR": nan, "MET": nan}}
    ),
    "a line named by a number": Kind(
        "depmap_id,cell_line_display_name,lineage_1,lineage_6,EGFR,MET\nACH-800001,697,Blood,,1.5,2.5\n"
        "ACH-800002,B,Skin,,3.5,4.5\n",
        renamed(LEVELS, *ACH),
    ),
    "default profiles": Kind(
        "ProfileID,is_default_entry,ModelID,EGFR,MET\nPR-a,False,ACH-800001,9,9\nPR-b,True,ACH-800001,1.5,2.5\n"
        "PR-c,True,ACH-800002,3.5,4.5\n",
        renamed(LEVELS, *ACH),
    ),
    "CCLE's proteomics": Kind(
        "Gene_Symbol,TenPx01_Peptides,A_LUNG_TenPx01,B_SKIN_TenPx02\nEGFR,7,1.5,3.5\nMET,9,2.5,4.5\n",
        renamed(LEVELS, "A_LUNG", "B_SKIN"),
    ),
    "measurements named like labels": Kind(
        "cell_line,protein,length,NREP,CPD\nA,1.5,2,3,4\nB,3.5,5,6,7\n",
        by_line(["protein", "length", "NREP", "CPD"], A=[1.5, 2, 3, 4], B=[3.5, 5, 6, 7]),
    ),
    "GCT's null": Kind(
        "#1.3\n2\t2\t0\t1\nid\tA\tB\ntissue\tlung\tskin\nEGFR\t1.5\t3.5\nMET\t-666\t4.5\n",
        by_line(["EGFR", "MET"], A=[1.5, nan], B=[3.5, 4.5]),
    ),
    "thousands": Kind(
        'line,EGFR,MET\nA,"1,200.5","2,500"\nB,3.5,4\n', by_line(["EGFR", "MET"], A=[1200.5, 2500], B=[3.5, 4])
    ),
}

PRISM = "broad_id,depmap_id,screen_id,auc,ic50,name,passed_str_profiling,row_name\n"
DOSES = "A,Afatinib,0.1,100\nA,Afatinib,1,50\nA,Afatinib,10,0\nB,Afatinib,0.1,120\nB,Afatinib,1,100\nB,Afatinib,10,60\n"
AREAS = by_line(["Afatinib"], A=[0.5], B=[0.1])


def curve(*values, line="A"):
    return "".join(f"{line},Afatinib,{10**step},{value}\n" for step, value in enumerate(values))


FITS = "line,drug,max_dose,auc,{}\nA,Afatinib,10,0.6,{}\nB,Afatinib,10,0.9,NA\nC,Afatinib,10,NA,NA\n"


def unreached(reached, cap):
    return by_line(["Afatinib"], A=[reached], B=[cap], C=[nan])


RESPONSES = {
    **{
        f"the direction under {header}": Kind(f"{header}\nA,Afatinib,1.5\nB,Afatinib,3.5\n", ONE_DRUG, {}, high)
        for header, high in (
            ("cellid,drugid,auc_recomputed", True),
            ("sampleid,treatmentid,auc_recomputed", True),
            ("COSMIC_ID,DRUG_ID,AUC_PUBLISHED", False),
            ("COSMIC_ID,DRUG_ID,Z_SCORE", False),
            ("line,drug,auc_recomputed", None),
            ("line,drug,AUC_PUBLISHED", None),
            ("line,drug,z score", None),
            ("line,drug,1-AUC", True),
            ("line,drug,–log10(GI50)", True),
            ("line,drug,NLOGGI50", True),
        )
    },
    **{
        f"a negated measure, {name}": Kind(f"line,{name}\nA,1.5\nB,3.5\n", ONE_DRUG, {}, high)
        for name, high in (
            ("Afatinib -log10(IC50)", True),
            ("Afatinib_−log10_IC50", True),
            ("Afatinib (-log10 IC50)", True),
            ("-log10(IC50) Afatinib", True),
            ("Afatinib neg log IC50", True),
            ("Afatinib log(1/IC50)", True),
            ("Afatinib 1-AUC", True),
            ("Afatinib (1 - AUC)", True),
            ("Afatinib 100-viability (%)", True),
            ("Afatinib log10(IC50)", False),
            ("Afatinib-log10(IC50)", None),
            ("Afatinib - log IC50", None),
            ("Afatinib..log10.IC50.", None),
        )
    },
    "a negated measure, named loosely": Kind("line,Afatinib 1-AUC\nA,1.5\nB,3.5\n", ONE_DRUG, {"measure": "AUC"}, True),
    "numbered drugs with a dash before the measure": Kind(
        "line,Cpd 1-AUC,Cpd 2-AUC\nA,1,2\nB,3,4\n", by_line(["Cpd 1", "Cpd 2"], A=[1, 2], B=[3, 4]), {}, False
    ),
    "a measure that a word turns into another": Kind(
        "line,d delta AUC\nA,1\nB,2\n", by_line(["d delta AUC"], A=[1], B=[2])
    ),
    "a dash in a drug's name beside 1-AUC": Kind(
        "line,d 1-AUC,Cpd 17-AAG 1-AUC\nA,1,2\nB,3,4\n", by_line(["d", "Cpd 17-AAG"], A=[1, 2], B=[3, 4]), {}, True
    ),
    "a top dose in another unit": Kind(
        "line,IC50 (nM),AUC,Top dose (uM)\nA,120,0.5,1\nB,,0.9,1\n",
        by_line(["IC50 (nM)"], A=[120], B=[3000]),
        {"measure": "IC50 (nM)"},
        False,
    ),
    "CellMiner's drugs": Kind(
        "NSC # b,Drug name,FDA status,Mechanism of action c,BR:A,LE:B,Total experiments e\n"
        "7,Afatinib,-,PK,1.5,3.5,4\n8,-,-,-,2.5,4.5,6\n",
        renamed(by_line(["Afatinib", "8"], A=[1.5, 2.5], B=[3.5, 4.5]), "BR:A", "LE:B"),
        {},
        True,
    ),
    "the NCI's growth by dose": Kind(
        "EXPID,NSC,CONCENTRATION_UNIT,CONCENTRATION,PANEL_NAME,CELL_NAME,COUNT_GIPRCNT,AVERAGE_GIPRCNT,STDDEV_GIPRCNT\n"
        "e,7,M,-6,Lung,A,1,100,0\ne,7,M,-5,Lung,A,1,-80,0\ne,7,M,-6,Skin,B,1,100,0\ne,7,M,-5,Skin,B,1,0,0\n",
        by_line("7", A=[0.9], B=[0.5]),
        {},
        True,
        "Net killing",
    ),
    **{
        f"doses with {name}": Kind(
            f"line,drug,dose,{name}\n" + curve(*first) + curve(*second, line="B"),
            by_line(["Afatinib"], A=[area], B=[0.25]),
            {},
            True,
        )
        for name, first, second, area in (
            ("median_l2fc", (0, -2), (0.3, -1), 0.375),
            ("log2_viability", (0, "-Inf"), (0, -1), 0.5),
            ("log10 viability", (0, -1), (0, -0.30103), 0.45),
            ("GR value", (1, -0.5), (1, 0.5), 0.75),
            ("GIPRCNT", (100, -50), (100, 50), 0.75),
            ("growth inhibition (%)", (0, 150), (0, 50), 0.75),
            ("response", (1, -0.5), (1, 0.5), 0.75),
            ("activity", (0, -100), (0, -50), 0.5),
            ("viability", (100, -3), (100, 50), 0.5),
        )
    },
    "points that GraphPad excluded": Kind(
        "line,drug,dose,viability\nA,Afatinib,1,4*\n" + DOSES, AREAS, {}, True, "1 point with an asterisk"
    ),
    "GraphPad's table of curves": Kind(
        '"log[drug], M",A,,B,\n-7,100,100,100,3*\n-6,40,60,100,100\n-5,0,90*,60,60\n',
        by_line(["drug"], A=[0.5], B=[0.1]),
        {},
        True,
    ),
    "a replicate that GraphPad excluded": Kind(
        "line,Afatinib rep1,Afatinib rep2\nA,1.5,9*\nB,3.5*,\n", ONE_DRUG, {"repeats": "mean"}
    ),
    "one drug's doses as columns": Kind(
        "line,0.1,1,10\nA,100,50,0\nB,100,100,60\n", by_line(["drug"], A=[0.5], B=[0.1]), {}, True
    ),
    "an IC50 never reached": Kind(FITS.format("ic50", 2), unreached(2, 30), {"measure": "ic50"}, False, "Capped 1"),
    "a log IC50 never reached": Kind(
        FITS.format("log2.ic50", 1), unreached(1, 4.906891), {"measure": "log2.ic50"}, False
    ),
    "a pIC50 never reached": Kind(FITS.format("pIC50", 6), unreached(6, 5.522879), {"measure": "pIC50"}, True),
    "an IC50 never reached, wide": Kind(
        "line,Afatinib IC50,Afatinib max inhibition\nA,2,80\nB,,30\nC,,\n", unreached(2, 6), {"measure": "IC50"}, False
    ),
    "an IC50 never reached, by metric": Kind(
        "line,drug,metric,value\nA,Afatinib,ic50,2\nA,Afatinib,aac,0.4\nB,Afatinib,ic50,\nB,Afatinib,aac,0.1\n"
        "C,Afatinib,ic50,\n",
        unreached(2, 6),
        {"measure": "ic50"},
        False,
    ),
    "an IC50 below the doses": Kind(
        FITS.format("ic50", 3).replace("0.9", "0.1"), unreached(3, 1), {"measure": "ic50"}, False, "below the doses"
    ),
    **{
        f"an IC50 that is {word}": Kind(f"line,Afatinib IC50\nA,2\nB,{word}\nC,\n", unreached(2, 6), {}, False)
        for word in ("Inf", "not reached")
    },
    "an infinite GR50": Kind(
        "line,agent,GR50\nA,Afatinib,3\nB,Afatinib,Inf\nC,Afatinib,-Inf\n",
        by_line(["Afatinib"], A=[3], B=[9], C=[1]),
        {},
        False,
    ),
    "PRISM's table for one compound": Kind(
        "auc,log2.ic50,varied_iname,varied_id,ccle_name,culture\n1.5,1,Afatinib,BRD-1,A,PR500\n3.5,,Afatinib,BRD-1,B,PR300\n",
        ONE_DRUG,
        {},
        False,
    ),
    "two screens, each with a drug": Kind(
        "dataset,line,drug,AUC\nGDSC2,A,Afatinib,1.5\nGDSC2,B,Afatinib,3.5\nGDSC1,C,Afatinib,9\nGDSC1,A,Taxol,2.5\n"
        "GDSC1,B,Taxol,4.5\nGDSC2,A,Taxol,\n",
        TWO_DRUGS,
        {},
        False,
    ),
    "a newer screen of few lines": Kind(
        "screen_id,line,drug,auc\nHTS002,A,d,1\nHTS002,B,d,2\nHTS002,C,d,3\nMTS010,A,d,9\n",
        by_line("d", A=[1], B=[2], C=[3]),
        {},
        False,
    ),
    "two screens, wide": Kind(
        "line,dataset,Afatinib,Taxol\nA,GDSC1,9,2.5\nB,GDSC1,9,4.5\nC,GDSC1,9,\nA,GDSC2,1.5,\nB,GDSC2,3.5,\n", TWO_DRUGS
    ),
    "drugs named like numbered spreads": Kind(
        "line,SD70,SD-36,SD\nA,1,2,9\nB,5,6,9\n", by_line(["SD70", "SD-36"], A=[1, 2], B=[5, 6])
    ),
    "numbered spreads": Kind("line,Afatinib,SD,Taxol,SD.1\nA,1.5,9,2.5,9\nB,3.5,9,4.5,9\n", TWO_DRUGS),
    "PubChem ids": Kind(
        "cell_line_name,pubchem_id,response\n" + LONG.format(11, 22), by_line(["11", "22"], A=[1.5, 2.5], B=[3.5, 4.5])
    ),
    "CTRP": Kind("ccl_name,cpd_name,area_under_curve\n" + LONG.format("Afatinib", "Taxol"), TWO_DRUGS, {}, False),
    "a vague column, named": Kind(
        "line,drug,value\n" + LONG.format("Afatinib", "Taxol"), TWO_DRUGS, {"measure": "AUC"}, False
    ),
    "a column of metrics": Kind(
        "line,drug,metric,value\nA,Afatinib,aac,1.5\nA,Afatinib,fit_ic50,9\nA,Afatinib,fit,sigmoid\n"
        "B,Afatinib,aac,3.5\n",
        ONE_DRUG,
        {"measure": "AAC"},
        True,
    ),
    "a column of one metric": Kind(
        "line,drug,what,value\nA,Afatinib,IC50,1.5\nB,Afatinib,IC50,3.5\n", ONE_DRUG, {}, False
    ),
    "Sanger's two screens": Kind(
        "DATASET,COSMIC_ID,DRUG_ID,IC50_PUBLISHED,AUC_PUBLISHED,DRUG_NAME,BROAD_ID,auc\n"
        "GDSC2,901,1,7,1.5,Afatinib,BRD-1,7\n"
        "GDSC1,901,1,7,9,Afatinib,BRD-1,7\nGDSC2,902,1,7,3.5,Afatinib,BRD-1,7\nGDSC1,903,1,7,9,Afatinib,BRD-1,7\n",
        renamed(ONE_DRUG, "901", "902"),
        {},
        False,
        "'GDSC1' in favour",
    ),
    "PRISM's pools": Kind(
        PRISM + "BRD-1,ACH-800001,HTS002,9,1,Afatinib,TRUE,PR300_ACH-800001\n"
        "BRD-1,ACH-800001,HTS002,1.5,1,Afatinib,TRUE,PR500_ACH-800001\n"
        "BRD-1,ACH-800002,HTS002,3.5,1,Afatinib,TRUE,PR300_ACH-800002\n",
        renamed(ONE_DRUG, *ACH),
        {},
        False,
        "'PR300' in favour",
    ),
    "PRISM's failed lines": Kind(
        PRISM + "BRD-1,ACH-800001,HTS002,1.5,1,Afatinib,TRUE,a\nBRD-1,ACH-800002,HTS002,3.5,1,Afatinib,TRUE,b\n"
        "BRD-1,ACH-800003,HTS002,9,1,Afatinib,FALSE,c\n",
        renamed(ONE_DRUG, *ACH),
        {},
        False,
        "failed STR",
    ),
    "PRISM's matrix": Kind(
        ",BRD-1::2.5::HTS\nPR300_ACH-800001,9\nPR500_ACH-800001,1.5\nPR500_ACH-800002,3.5\n"
        "PR500_ACH-800003_FAILED_STR,9\n",
        renamed(by_line(["BRD-1::2.5::HTS"], A=[1.5], B=[3.5]), *ACH),
        {},
        False,
        "failed STR",
    ),
    "doses": Kind("line,drug,dose,viability\n" + DOSES, AREAS, {}, True),
    "doses with controls, replicates and units": Kind(
        "line,drug,Conc,replicate,Viability (%)\nA,Afatinib,0,1,100\nA,Afatinib,100 nM,1,100\nA,Afatinib,1 uM,1,40\n"
        "A,Afatinib,1 uM,2,60\nA,Afatinib,10 uM,1,0\nB,Afatinib,0.1 uM,1,100\nB,Afatinib,1 uM,1,100\n"
        "B,Afatinib,10 uM,1,60\n",
        AREAS,
        {},
        True,
    ),
    "doses as logs, inhibition as shares": Kind(
        "line,drug,log_dose,inhibition\nA,Afatinib,-7,0\nA,Afatinib,-6,0.5\nA,Afatinib,-5,1\nB,Afatinib,-7,0\n"
        "B,Afatinib,-6,0\nB,Afatinib,-5,0.4\n",
        AREAS,
        {},
        True,
    ),
    "doses as columns": Kind(
        "line,drug,100 nM,1 uM,10 uM\nA,Afatinib,100,50,0\nB,Afatinib,100,100,60\n", AREAS, {}, True
    ),
    "doses with drugs as columns": Kind("line,dose,Afatinib\n" + DOSES.replace("Afatinib,", ""), AREAS, {}, True),
    "doses over different ranges": Kind(
        "line,drug,dose,viability\nA,Afatinib,0.01,100\nA,Afatinib,1,0\nA,Afatinib,10,0\nB,Afatinib,0.1,100\n"
        "B,Afatinib,10,60\nB,Afatinib,100,0\n",
        by_line(["Afatinib"], A=[0.875], B=[0.2]),
        {},
        True,
        "range of doses",
    ),
    "a summary repeated at each dose": Kind(
        "line,drug,dose,IC50\nA,Afatinib,1,1.5\nA,Afatinib,2,1.5\nB,Afatinib,1,3.5\n", ONE_DRUG, {}, False
    ),
    "units and n.d.": Kind(
        "Cell line,Afatinib,Taxol\nA,4.1 uM,1.5\nB,410 nM,n.d.\nC,4.1 ± 0.2,2 µM\n",
        by_line(["Afatinib", "Taxol"], A=[4.1, 1.5], B=[0.41, nan], C=[4.1, 2]),
        noted="in µM",
    ),
    "units in the header": Kind(
        "Cell line,Afatinib IC50 (uM),Taxol IC50 (nM)\nA,1.5,2500\nB,3.5,4.5 uM\n", TWO_DRUGS, {}, False
    ),
    "units in a row": Kind("Cell line,Afatinib,Taxol\n,nM,nM\nA,1.5,2.5\nB,3.5,0.0045 uM\n", TWO_DRUGS, noted="in nM"),
    "units in a column": Kind("line,drug,IC50,unit\nA,Afatinib,1500,nM\nB,Afatinib,3.5,uM\n", ONE_DRUG, {}, False),
    "bounds": Kind("Cell line,Afatinib,Taxol\nA,<1.5,> 2.5\nB,3.5,≥4.5\n", TWO_DRUGS, noted="capped"),
    "a drug that was never determined": Kind(
        "Cell line,Afatinib,Taxol\nA,1.5,n.d.\nB,3.5,ND\n", by_line(["Afatinib", "Taxol"], A=[1.5, nan], B=[3.5, nan])
    ),
    "one drug with SD and n": Kind(
        "Cell line,IC50 (uM),SD,n\nA,1.5,0.1,3\nB,3.5,0.2,4\n", by_line(["IC50 (uM)"], A=[1.5], B=[3.5]), {}, False
    ),
    "spreads beside each drug": Kind(
        "Cell line,Afatinib,Afatinib SD,Taxol mean,Taxol 95% CI,Notes\nA,1.5,0.1,2.5,1-3,slow\nB,3.5,0.2,4.5,4-5,\n",
        TWO_DRUGS,
    ),
    "merged cells above": Kind(
        ",Afatinib,,Taxol,\nCell line,IC50,SD,IC50,SD\nA,1.5,0.1,2.5,0.1\nB,3.5,0.2,4.5,0.2\n", TWO_DRUGS, {}, False
    ),
    "merged cells beside": Kind(
        "Cell line,Afatinib,,Taxol,\n,IC50,SD,IC50,SD\nA,1.5,0.1,2.5,0.1\nB,3.5,0.2,4.5,0.2\n", TWO_DRUGS, {}, False
    ),
    "summaries and a footnote": Kind(
        "Cell line,Afatinib,Taxol,Mean\nA,1.5,2.5,2\nB,3.5,4.5*,4\nMean,2.5,3.5,3\nSD,1,1,1\n* one run only\n",
        TWO_DRUGS,
    ),
    "spreads as rows": Kind(
        ",A,B\nAfatinib IC50,1.5,3.5\nSD,0.1,0.2\nn,3,3\nTaxol IC50,2.5,4.5\nSD,0.2,0.1\nn,3,4\n",
        TWO_DRUGS,
        {},
        False,
        "4 rows of spreads",
    ),
    "spreads as named rows": Kind("drug,A,B\nAfatinib,1.5,3.5\nAfatinib SEM,0.1,0.2\nTaxol,2.5,4.5\n", TWO_DRUGS),
    "spreads as rows under merged cells": Kind(
        "drug,,A,B\nAfatinib,mean,1.5,3.5\n,SD,0.1,0.2\nTaxol,mean,2.5,4.5\n,SD,0.2,0.1\n", TWO_DRUGS
    ),
    "spreads as rows of each line": Kind("line,stat,Afatinib\nA,mean,1.5\nA,SD,0.1\nB,mean,3.5\nB,SD,0.2\n", ONE_DRUG),
    "spreads as rows, long": Kind(
        "line,drug,stat,value\nA,Afatinib,mean,1.5\nA,Afatinib,sd,9\nB,Afatinib,mean,3.5\n",
        ONE_DRUG,
        {"measure": "AUC"},
        False,
    ),
    **{
        f"a spread named {name}": Kind(f"line,Afatinib,{name}\nA,1.5,0.1\nB,3.5,0.2\n", ONE_DRUG)
        for name in ("±", "+/- SD", "Std. Error", "SD (n=3)", "SE_Afatinib", "Afatinib S.D.", "Afatinib-SEM", "Max")
    },
    **{
        f"a drug written {name}": Kind(f'line,"{name}"\nA,1.5\nB,3.5\n', ONE_DRUG, {}, False)
        for name in ("IC50 of Afatinib", "Afatinib - IC50", "Afatinib\nIC50 (nM)", "Afatinib IC50 ± SD (µM)")
    },
    "lines named like spreads": Kind("line,d\nN,1\nSEM,2\nN1,3\n", by_line("d", N=[1], SEM=[2], N1=[3])),
    "drugs named like spreads or replicates": Kind(
        "line,SD-208,MAX,Drug 1,Drug 2\nA,1,2,3,4\nB,5,6,7,8\n",
        by_line(["SD-208", "MAX", "Drug 1", "Drug 2"], A=[1, 2, 3, 4], B=[5, 6, 7, 8]),
    ),
    "drugs as rows, with units and properties": Kind(
        "drug,MW,unit,A,B\nAfatinib,485.9,nM,1500,3500\nTaxol,853.9,uM,2.5,4.5\n", TWO_DRUGS
    ),
    "drugs as rows, with units in their names": Kind(
        "drug,A,B\nAfatinib (nM),1500,3500\nTaxol (uM),2.5,4.5\n", TWO_DRUGS
    ),
    "footnotes": Kind("line,Afatinib,Taxol\nA,1.5a,2.5ᵇ\nB,3.5‡,4.5\nC,ND*,\n", TWO_DRUGS | {"C": {"Afatinib": nan}}),
    "merged cells in a long table": Kind(
        "line,drug,value\nA,Afatinib,1.5\n,Taxol,2.5\nB,Afatinib,3.5\n,Taxol,4.5\n", TWO_DRUGS, noted="merged"
    ),
    "a long table that lacks some ids": Kind(
        "line,drug,value\nA,Afatinib,1.5\n,Afatinib,9\nB,Afatinib,3.5\n", ONE_DRUG, noted="without a cell line"
    ),
    "numbers that describe a line, a drug or a fit": Kind(
        "line,drug,IC50,IC50_se,size,logP,curve_id\nA,Afatinib,1.5,0.1,7.5,3.6,1\nA,Taxol,2.5,0.2,7.5,2.5,2\n"
        "B,Afatinib,3.5,0.3,8.5,3.6,3\nB,Taxol,4.5,0.4,8.5,2.5,4\n",
        TWO_DRUGS,
        {},
        False,
    ),
    "PRISM's rows with their pools": Kind(
        "row_id,name,broad_id,LFC\nACH-800001::P1::PR500A,Afatinib,BRD-1,1.5\nACH-800002::P2::PR500B,Afatinib,BRD-1,3.5\n",
        renamed(ONE_DRUG, *ACH),
        {},
        False,
    ),
    "doses with lines as columns": Kind(
        "drug,dose,A,B\nAfatinib,0.1,100,120\nAfatinib,1,50,100\nAfatinib,10,0,60\n", AREAS, {}, True
    ),
    "doses with the control as a drug": Kind("line,drug,dose,viability\nA,DMSO,0,100\n" + DOSES, AREAS, {}, True),
    **{
        f"replicates under {header}": Kind(f"{header}\nA,1,2,2,3\nB,3,4,4,5\n", TWO_DRUGS, {"repeats": "mean"})
        for header in (
            "line,Afatinib_1,Afatinib_2,Taxol_1,Taxol_2",
            "line,Afatinib,Afatinib,Taxol,Taxol",
            "line,Afatinib,,Taxol,",
            ",Afatinib,,Taxol,\nline,1,2,1,2",
        )
    },
    "replicates as rows": Kind("line,Replicate,Afatinib\nA,1,1\nA,2,2\nB,1,3.5\n", ONE_DRUG, {"repeats": "mean"}),
    "replicates beside their mean": Kind(
        "line,Afatinib R1,Afatinib R2,Afatinib mean\nA,1,2,1.5\nB,3,4,3.5\n", ONE_DRUG
    ),
    "spreads under no corner": Kind(",Afatinib,SD,n\nA,1.5,0.1,3\nB,3.5,0.2,3\n", ONE_DRUG),
    "measure and unit in the title": Kind(
        "IC50 values (uM),\nCell line,Afatinib\nA,1500 nM\nB,3.5\n", ONE_DRUG, {}, False
    ),
    "doses with a named control": Kind("line,drug,dose,viability\nA,Afatinib,DMSO,100\n" + DOSES, AREAS, {}, True),
    "a knockout screen, long": Kind("line,gene,Chronos\n" + LONG.format("EGFR", "MET"), LEVELS, {}, False),
    "unusual ids beside metrics": Kind(
        "my_sample_id,drug_id,time,dose_response_metric,dose_response_value\n1,D,72,auc,1.5\n1,D,72,aac,9\n"
        "2,D,72,auc,3.5\n",
        {"1": {"D": 1.5}, "2": {"D": 3.5}},
        {"measure": "auc"},
        False,
    ),
    "a status beside the drugs": Kind("line,TP53,Afatinib\nA,mut,1.5\nB,WT,3.5\n", ONE_DRUG),
    "the line SEM": Kind("drug,A,SEM\nAfatinib,1.5,3.5\n", renamed(ONE_DRUG, "A", "SEM")),
    "a drug in capitals": Kind(
        "cell_line,drug,IC50\nA,AFATINIB,1.5\nB,Afatinib,3.5\n", ONE_DRUG, {}, False, "spelling"
    ),
    "a drug in capitals, wide": Kind("cell_line,AFATINIB,Afatinib\nA,1.5,\nB,,3.5\n", ONE_DRUG),
    "replicates that agree at a cap": Kind(
        "line,drug,rep,IC50\nA,Afatinib,1,>2\nA,Afatinib,2,>2\nA,Afatinib,3,0.5\nB,Afatinib,1,3.5\n",
        ONE_DRUG,
        {"repeats": "mean"},
        False,
    ),
    "replicates as columns": Kind(
        "line,drug,IC50 rep1,IC50 rep2\nA,Afatinib,1,2\nB,Afatinib,,3.5\n", ONE_DRUG, {"repeats": "mean"}, False
    ),
    "replicates as columns, wide": Kind(
        "line,Afatinib_rep1,Afatinib_rep2\nA,1,2\nB,,3.5\n", ONE_DRUG, {"repeats": "mean"}
    ),
    "responders": Kind(
        "patient,Afatinib,Taxol\nA,Responder,non-responder\nB,Non-responder,responder\n", CLASSES, {}, True
    ),
    "sensitive and resistant, long": Kind(
        "line,drug,class\nA,Afatinib,sensitive\nA,Taxol,resistant\nB,Afatinib,resistant\nB,Taxol,sensitive\n",
        CLASSES,
        {},
        True,
    ),
    "R and S": Kind("line,Afatinib,Taxol\nA,S,R\nB,R,S\n", CLASSES, {}, True),
    "R and NR": Kind("line,Afatinib,Taxol\nA,R,NR\nB,NR,R\n", CLASSES, {}, True),
    "mRECIST": Kind(
        "model,treatment,best_response,mRECIST\nA,Afatinib,-90,CR\nA,Taxol,5,SD\nB,Afatinib,80,PD\n"
        "B,Taxol,-60,PR-->PD\n",
        CLASSES,
        {"responds": "CR,PR"},
        True,
    ),
    "classes as codes": Kind("line,Afatinib,Taxol\nA,1,-1\nB,3,1\n", CLASSES, {"responds": "1"}, True),
}
